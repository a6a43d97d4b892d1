#include "verify/reference.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "interface/parsed_features.h"
#include "interface/patch.h"
#include "interface/tensor_index.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/source_names.h"
#include "pipeline/open_model.h"
#include "verify/frameworks.h"

namespace tf2onnx {
namespace {

using Entries = std::vector<Signature::Entry>;

// The inputs "v" and outputs "v_next" that are no keys of the signature.
std::set<std::string> StatePortsOf(const Outline& onnx, const Signature& signature) {
  std::set<std::string> names;
  for (const Declaration& input : onnx.inputs) {
    const std::string next = input.name + "_next";
    if (std::ranges::count(onnx.outputs, next, &Declaration::name) > 0 &&
        std::ranges::count(signature.outputs, next, &Signature::Entry::key) == 0) {
      names.insert({input.name, next});
    }
  }
  return names;
}

// Nothing if a name is unknown, as after --rename-outputs.
std::vector<std::string> NamesInSource(const std::vector<Declaration>& ports, const Entries& keys,
                                       const TensorIndex& index, const std::set<std::string>& state,
                                       bool has_plain_names) {
  std::vector<std::string> names;
  for (const Declaration& port : ports) {
    if (state.contains(port.name)) continue;
    if (FindEntry(keys, port.name) != nullptr ||
        ((has_plain_names || ParseSourceName(port.name)) && index.Find(port.name) != nullptr)) {
      names.push_back(has_plain_names ? EscapedForList(port.name) : port.name);
    } else {
      return {};
    }
  }
  return names;
}

void AdoptPorts(const Outline& onnx, const Reference& reference, const Signature& signature,
                InterfaceRequest& ports, const Log& log) {
  const TensorIndex index(*reference.model->graph);
  const std::set<std::string> state = StatePortsOf(onnx, signature);
  const bool has_plain_names = reference.framework->has_plain_names;
  if (ports.inputs.empty() && ports.rename_inputs.empty())
    ports.inputs = NamesInSource(onnx.inputs, signature.inputs, index, state, has_plain_names);
  if (!ports.outputs.empty() || !ports.rename_outputs.empty()) return;
  ports.outputs = NamesInSource(onnx.outputs, signature.outputs, index, state, has_plain_names);
  for (const Signature::Entry& entry : signature.outputs) {
    const auto is_entry = [&](const std::string& name) {
      return FindEntry(signature.outputs, name) == &entry || name == entry.tensor ||
             name == EscapedForList(entry.key);
    };
    if (!ports.outputs.empty() && std::ranges::none_of(ports.outputs, is_entry))
      log.Warn(onnx.path, " lacks the output ", entry.key, " of the signature");
  }
}

std::map<std::string, Tensor> ConstantsOf(const Source& source, const Signature& signature,
                                          const Graph& graph) {
  std::map<std::string, Tensor> constants;
  const TensorIndex index(graph);
  for (const std::string& assignment : source.constants) {
    const std::string name(absl::StripAsciiWhitespace(assignment.substr(0, assignment.find('='))));
    const Signature::Entry* entry = FindEntry(signature.inputs, name);
    const Value* value =
        entry != nullptr ? index.Find(entry->tensor) : index.Find(name, &signature);
    if (value != nullptr && value->constant() != nullptr)
      constants[value->name] = *value->constant();
  }
  return constants;
}

// In the order of the call that the loader adds, which is still there before inlining.
std::vector<std::string> ArgumentsOfTrace(const Graph& graph) {
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) {
    if (node.name != "concrete_function" || node.dialect != Dialect::kTensorFlow) continue;
    for (const Value* input : node.inputs()) {
      if (input->producer()->op == "Placeholder") names.push_back(input->producer()->name);
    }
  }
  return names;
}

const Framework& FrameworkOf(const SourceModel& model) {
  for (const Framework* framework : {&kTensorFlowFramework, &kLiteRtFramework, &kKerasFramework}) {
    if (framework->runs(model)) return *framework;
  }
  Fail(ErrorKind::kInternal, "nothing runs the format ", model.format_name);
}

Reference OpenAsGiven(const InputFormat& format, const VerifyOptions& options, const Outline* onnx,
                      const Log& log) {
  const Source& source = options.source;
  if (!source.patch.empty()) {
    ApplyPatch(source.patch, *OpenModel(format, source, Log())->graph, Log());
    log.Notice("--patch changes only a conversion; the reference is the model as it is");
  }
  Reference reference = {source};
  reference.model = OpenModel(format, source, log, [&](const Graph& graph) {
    if (!reference.arguments) reference.arguments = ArgumentsOfTrace(graph);
  });
  SourceModel& model = *reference.model;
  const Framework& framework = FrameworkOf(model);
  reference.framework = &framework;
  InterfaceRequest ports = RequestWithPortsOf(options);
  const Signature* chosen = framework.choose_signature(model, source);
  const Signature signature = chosen != nullptr ? *chosen : Signature();
  if (onnx != nullptr) AdoptPorts(*onnx, reference, signature, ports, log);
  reference.signature = signature.name;
  // What there is to say about the source is said by `convert`.
  const auto prepare = [&] { reference.interface = format.prepare(model, source, ports, Log()); };
  if (framework.watch != nullptr) {
    framework.watch(prepare, log, reference);
  } else {
    prepare();
  }
  RequireOutputs(model, reference.interface);
  reference.constants.merge(ConstantsOf(source, signature, *model.graph));
  reference.lowered = LowerAt(kNewestOpset, reference.interface);
  return reference;
}

// No ONNX op parses Examples, so a model that would have to was made with --features-as-inputs.
Reference Open(const InputFormat& format, const VerifyOptions& options, const Outline* onnx,
               const Log& log) {
  Reference reference = OpenAsGiven(format, options, onnx, log);
  const auto parses = [](const Node* node) { return ParsesExamples(*node); };
  if (onnx == nullptr || std::ranges::none_of(reference.interface.NeededNodes(), parses))
    return reference;
  VerifyOptions with_features = options;
  with_features.source.features_as_inputs = true;
  return OpenAsGiven(format, with_features, onnx, Log());
}

}  // namespace

Reference OpenReference(const InputFormat& format, const VerifyOptions& options,
                        const Outline* onnx, const Log& log) {
  const Source& source = options.source;
  if (onnx == nullptr || source.expose_state || source.reset_state)
    return Open(format, options, onnx, log);
  // Without a flag, the ONNX model tells whether it was made with --reset-state.
  try {
    Reference reference = Open(format, options, onnx, log);
    const std::vector<Port>& outputs = reference.interface.outputs;
    if (!outputs.back().is_state || onnx->outputs.size() >= outputs.size()) return reference;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
  }
  VerifyOptions afresh = options;
  afresh.source.reset_state = true;
  Reference reference = Open(format, afresh, onnx, Log());
  log.Warn(reference.model->path, " keeps state from run to run, and ", onnx->path,
           " does not, so ", "only a first run is compared; --reset-state says that this is meant");
  return reference;
}

}  // namespace tf2onnx
