#include "verify/reference.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "emitter/onnx/writer.h"
#include "interface/patch.h"
#include "interface/tensor_index.h"
#include "ir/match.h"
#include "normalize/tflite/prepare.h"
#include "normalize/training/augmentation.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/source_names.h"
#include "pipeline/open_model.h"
#include "pipeline/tensorflow_input.h"
#include "tf_ops/op_roles.h"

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

void AdoptPorts(const Outline& onnx, const Graph& graph, const Signature& signature,
                NormalizeRequest& request, const Log& log) {
  const TensorIndex index(graph);
  const std::set<std::string> state = StatePortsOf(onnx, signature);
  const bool has_plain_names =
      !graph.nodes().empty() && graph.nodes().front().dialect == Dialect::kTflite;
  InterfaceRequest& ports = request.interface;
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

// Finds what --inference-mode did by looking at the nodes before and after.
class TrainingNodes {
 public:
  explicit TrainingNodes(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      const bool* is_training = node.attributes.GetIf<bool>("is_training");
      if (IsVariable(node)) variables_.insert(&node);
      if (is_training != nullptr && *is_training) training_.insert(&node);
      if (IsOneOf(node.op, {"Add", "AddV2", "Div", "Mul", "RealDiv", "Select", "SelectV2"}))
        arithmetic_.insert(&node);
    }
  }

  void NoteChanges(Reference& reference) const {
    for (const Node* node : reference.interface.NeededNodes()) {
      if (training_.contains(node) && !node->attributes.Get<bool>("is_training")) {
        reference.batch_norms[node->name] = {Variable(*node, 3), Variable(*node, 4)};
      } else if ((arithmetic_.contains(node) || node->attributes.Has(kTurnedOffForInference)) &&
                 node->op == "Identity") {
        reference.dropouts[node->output()->name] = Named(node->input(0));
      } else if (node->op == "Reshape" && node->output()->name.empty() &&
                 node->name.ends_with("/moving")) {
        reference.statistics[node->input(1)->producer()->input(0)->name] = Variable(*node, 0);
      }
    }
    for (const Node& node : reference.model->graph->nodes()) {
      if (node.op == "Const" && node.attributes.Has(kTurnedOffForInference))
        reference.constants[node.output()->name] = *node.output()->constant();
    }
  }

 private:
  static std::string Named(const Value* value) {
    while (value->name.empty()) value = value->producer()->input(0);
    return value->name;
  }

  std::string Variable(const Node& reader, int64_t input) const {
    const Node* node = reader.input(input)->producer();
    while (!variables_.contains(node) && !node->inputs().empty()) node = node->input(0)->producer();
    // In a frozen graph it is a constant.
    return node->name;
  }

  NodeSet variables_;
  NodeSet training_;
  NodeSet arithmetic_;
};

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

void PrepareTensorFlow(TensorFlowModel& model, const Source& source,
                       const NormalizeRequest& request, const Log& log, Reference& reference) {
  if (!model.calls_trace) reference.arguments.reset();
  reference.variables = BindVariables(model, Log());
  const TrainingNodes training(*model.graph);
  reference.interface = Normalize(model, request, Log());
  if (!source.inference_mode || reference.interface.outputs.empty()) return;
  training.NoteChanges(reference);
  log.Notice("TensorFlow gets the changes of --inference-mode too, so they are not checked");
}

Reference Open(const VerifyOptions& options, const Outline* onnx, const Log& log) {
  const Source& source = options.source;
  const InputFormat& format = FormatOf(source, &kOnnxEmitter);
  if (!source.patch.empty()) {
    ApplyPatch(source.patch, *OpenModel(format, source, Log())->graph, Log());
    log.Notice("--patch changes only a conversion; the reference is the model as it is");
  }
  Reference reference;
  reference.model = OpenModel(format, source, log, [&](const Graph& graph) {
    if (!reference.arguments) reference.arguments = ArgumentsOfTrace(graph);
  });
  auto* tensorflow = dynamic_cast<TensorFlowModel*>(reference.model.get());
  auto* tflite = dynamic_cast<TfliteModel*>(reference.model.get());
  NormalizeRequest request = NormalizeRequestOf(source, RequestWithPortsOf(options));
  const Signature* chosen = tflite != nullptr ? &ChosenSignature(*tflite, source.signature_def,
                                                                 !source.bundle_model.empty())
                                              : ChooseSignature(*tensorflow, request);
  const Signature signature = chosen != nullptr ? *chosen : Signature();
  if (onnx != nullptr) AdoptPorts(*onnx, *reference.model->graph, signature, request, log);
  reference.signature = signature.name;
  // What there is to say about the source is said by `convert`.
  if (tflite != nullptr) {
    reference.interface = PrepareTflite(*tflite, signature, request, Log());
  } else {
    PrepareTensorFlow(*tensorflow, source, request, log, reference);
  }
  RequireOutputs(*reference.model, reference.interface);
  reference.constants.merge(ConstantsOf(source, signature, *reference.model->graph));
  reference.lowered = LowerAt(kNewestOpset, reference.interface);
  return reference;
}

}  // namespace

Reference OpenReference(const VerifyOptions& options, const Outline* onnx, const Log& log) {
  const Source& source = options.source;
  if (onnx == nullptr || source.expose_state || source.reset_state) return Open(options, onnx, log);
  // Without a flag, the ONNX model tells whether it was made with --reset-state.
  try {
    Reference reference = Open(options, onnx, log);
    const std::vector<Port>& outputs = reference.interface.outputs;
    if (!outputs.back().is_state || onnx->outputs.size() >= outputs.size()) return reference;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
  }
  VerifyOptions afresh = options;
  afresh.source.reset_state = true;
  Reference reference = Open(afresh, onnx, Log());
  log.Warn(reference.model->path, " keeps state from run to run, and ", onnx->path,
           " does not, so ", "only a first run is compared; --reset-state says that this is meant");
  return reference;
}

}  // namespace tf2onnx
