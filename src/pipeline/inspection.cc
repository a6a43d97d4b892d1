#include "tf2onnx/inspect.h"

#include "absl/strings/str_join.h"
#include "base/printable.h"
#include "base/text.h"
#include "interface/input_types.h"
#include "interface/patch.h"
#include "ir/printer.h"
#include "normalize/state/variable_keys.h"
#include "api/boundary.h"
#include "pipeline/diagnosis.h"
#include "pipeline/onnx_input.h"
#include "pipeline/tensorflow_input.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

// Declared sizes can be anything, so sums of them stop at the largest number.
void AddElements(const Shape& shape, int64_t& total) {
  const Dim count = shape ? ElementCount(*shape) : Dim();
  if (count.is_static() && __builtin_add_overflow(total, count.value(), &total)) {
    total = std::numeric_limits<int64_t>::max();
  }
}

void Count(const Graph& graph, Inspection& inspection) {
  for (const Node& node : graph.nodes()) {
    ++inspection.node_count;
    ++inspection.op_counts[node.op];
    inspection.control_edge_count += std::ssize(node.control_inputs);
    if (node.op == "Const") AddElements(node.output()->type.shape, inspection.parameter_count);
    if (!IsVariable(node)) continue;
    ++inspection.variable_count;
    if (const auto* shape = node.attributes.GetIf<Shape>("shape")) {
      AddElements(*shape, inspection.variable_parameter_count);
    }
  }
}

TensorInfo Describe(const std::string& name, const Value* value, const Lowered* lowered) {
  if (lowered != nullptr) {
    const auto found = lowered->types.find(value);
    if (found != lowered->types.end()) {
      return ToTensorInfo(name, found->second, &lowered->graph->symbols);
    }
  }
  return ToTensorInfo(name, {value->dtype(), DeclaredShape(*value)});
}

NodeInfo Describe(const Node& node) {
  NodeInfo info{node.name, node.op, NamesOf(node.inputs()), {}, {}};
  for (const Node* before : node.control_inputs) info.inputs.push_back("^" + before->name);

  for (const auto& [name, value] : node.attributes) {
    if (!name.starts_with('_')) info.attributes[name] = ToString(value);
  }
  return info;
}

std::vector<Node*> MatchingNodes(Graph& graph, const std::optional<std::string>& pattern) {
  std::vector<Node*> matches;
  for (Node& node : graph.nodes()) {
    if (pattern && (MatchesPattern(*pattern, node.name) || MatchesPattern(*pattern, node.op))) {
      matches.push_back(&node);
    }
  }
  return matches;
}

std::vector<TensorInfo> Describe(const std::vector<Signature::Entry>& entries) {
  std::vector<TensorInfo> tensors;
  tensors.reserve(entries.size());
  for (const Signature::Entry& entry : entries)
    tensors.push_back(ToTensorInfo(entry.key, entry.type));
  return tensors;
}

void DescribeContents(TensorFlowModel& model, Inspection& inspection) {
  inspection.tag_sets = model.tag_sets;
  inspection.concrete_functions = model.saved_functions;
  for (const Signature& signature : model.signatures) {
    inspection.signatures.push_back(
        {signature.name, Describe(signature.inputs), Describe(signature.outputs)});
  }
  const VariableKeys keys = BindVariables(model, Log());
  for (const Node& node : model.graph->nodes()) {
    if (!IsVariable(node)) continue;
    const auto bound = keys.find(node.name);
    const bool is_stored =
        bound != keys.end() && model.checkpoint && model.checkpoint->TypeOf(bound->second.key);
    inspection.variables.push_back(
        {ToTensorInfo(node.name, VariableType(node)), is_stored ? bound->second.key : ""});
  }
}

// The flags that the user gave, with the format, signature, inputs and outputs spelled out.
std::string CommandFor(const Source& source, const TensorFlowModel& model,
                       const std::string& signature, const std::string& ports) {
  std::string command = "tf2onnx-cpp convert";
  const auto add = [&](std::string_view flag, const std::string& value) {
    if (!value.empty()) absl::StrAppend(&command, " ", flag, " ", ShellQuoted(value));
  };
  const std::string path = source.path + source.graphdef + source.saved_model;
  const bool is_checkpoint = model.format == ModelFormat::kCheckpoint && source.checkpoint.empty();
  add(model.format == ModelFormat::kSavedModel ? "--saved-model"
      : is_checkpoint                          ? "--checkpoint"
                                               : "--graphdef",
      path);
  add("--checkpoint", source.checkpoint);
  if (source.tag) absl::StrAppend(&command, " --tag ", ShellQuoted(*source.tag));
  add(model.calls_trace ? "--concrete_function" : "--signature_def", signature);
  absl::StrAppend(&command, " ", ports);
  if (source.batch) add("--batch", absl::StrCat(*source.batch));
  for (const std::string& constant : source.constants) add("--constant", constant);
  add("--use_default", absl::StrJoin(source.use_default, ","));
  add("--ignore_default", absl::StrJoin(source.ignore_default, ","));
  add("--patch", source.patch);
  return absl::StrCat(command, source.use_graph_names ? " --use-graph-names" : "",
                      source.inference_mode ? " --inference-mode" : "",
                      source.expose_state ? " --expose-state" : "",
                      source.reset_state ? " --reset-state" : "");
}

// Fills in whether and how the model converts. Throws the reason if it does not.
void Assess(const Source& source, const TensorFlowModel& model, const Interface& interface,
            const Lowered& lowered, Inspection& inspection) {
  RequireOutputs(model, interface);
  const FixedFlags fixed = {.expose_state = source.expose_state};
  const Adviser adviser(interface, fixed);
  const auto advise = [&](const std::string& flags) {
    inspection.convert_command = CommandFor(source, model, inspection.signature, flags);
  };
  const auto advise_part_without = [&](const NodeSet& avoided) {
    const std::vector<Cut> cuts = adviser.CutsAround(avoided);
    if (!cuts.empty()) {
      advise(FlagsFor(InterfaceAt(interface, cuts[0])));
    } else if (adviser.HelpsToResetState()) {
      advise(FlagsFor(interface) + " --reset-state");
    }
  };
  inspection.unsupported_ops = UnsupportedOps(lowered.problems);
  if (!lowered.problems.empty()) {
    advise_part_without(NodesInTheWay(interface, lowered.problems, {}));
    throw DiagnoseProblems(model.path + " can't be converted.", interface, lowered.problems, fixed);
  }
  const std::optional<Translation> lowest = TranslateAtLowest(interface, kLowestOpset);
  if (!lowest) {
    const Translation failed = Translate(interface, kDefaultOpset);
    if (const std::optional<std::string> flag = adviser.AllowingFloat32()) {
      advise(FlagsFor(interface) + " " + *flag);
    } else {
      advise_part_without(NodesInTheWay(interface, {}, failed.obstacles));
    }
    throw DiagnoseObstacles(model.path, interface, failed, std::nullopt, fixed);
  }
  advise(FlagsFor(interface));
  inspection.lowest_opset = lowest->opset;
}

Inspection InspectOrThrow(const InspectOptions& options) {
  Inspection inspection;
  const Log silent;
  const Log log([&](Log::Level level, const std::string& text) {
    if (level == Log::Level::kWarning) inspection.warnings.push_back(Escaped(text));
  });
  TensorFlowModel model =
      OpenModel(options.source, silent, [&](const Graph& graph) { Count(graph, inspection); });
  ApplyPatch(options.source.patch, *model.graph, log);
  inspection.path = model.path;
  inspection.format = FormatName(model.format);
  const std::vector<Node*> matches = MatchingNodes(*model.graph, options.node_pattern);

  Interface interface;
  std::optional<Lowered> lowered;
  // Nodes are shown as the file has them, before they are frozen.
  for (const Node* node : matches) inspection.nodes.push_back(Describe(*node));
  // A model that leaves the choice of a signature open is no mistake of the user's.
  bool is_users_mistake = options.source.signature_def.has_value();
  try {
    DescribeContents(model, inspection);
    const NormalizeRequest request = RequestOf(options.source);
    if (const Signature* signature = ChooseSignature(model, request))
      inspection.signature = signature->name;
    is_users_mistake = true;
    interface = Normalize(model, request, log);
    is_users_mistake = false;
    lowered = Lower(interface, kDefaultOpset, silent, matches);
    // `convert` moves to a newer opset by itself.
    if (std::ranges::any_of(lowered->problems, IsAboutOpset))
      lowered = Lower(interface, kNewestOpset, silent, matches);
    Assess(options.source, model, interface, *lowered, inspection);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUsage && is_users_mistake) throw;
    inspection.problem = error.what();
  }
  const Lowered* types = lowered ? &*lowered : nullptr;
  for (const Port& port : interface.inputs) {
    inspection.inputs.push_back(Describe(port.spec.name, port.value, types));
  }
  for (const Port& port : interface.outputs) {
    inspection.outputs.push_back(Describe(port.spec.name, port.value, types));
  }
  inspection.state = StateOf(interface, inspection.inputs, inspection.outputs);
  for (size_t i = 0; i < matches.size(); ++i) {
    for (const Value* output : matches[i]->outputs()) {
      if (!output->name.empty())
        inspection.nodes[i].outputs.push_back(Describe(output->name, output, types));
    }
  }
  InputWatch::RequireNoChange();
  return inspection;
}

}  // namespace

absl::StatusOr<Inspection> Inspect(const InspectOptions& options) {
  return Guarded([&] {
    return IsOnnxFile(options.source.path) ? InspectOnnx(options) : InspectOrThrow(options);
  });
}

}  // namespace tf2onnx
