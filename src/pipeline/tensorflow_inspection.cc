#include <limits>

#include "absl/strings/str_join.h"
#include "base/text.h"
#include "normalize/state/variable_keys.h"
#include "pipeline/advice.h"
#include "pipeline/report.h"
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

std::vector<TensorInfo> DescribeEntries(const std::vector<Signature::Entry>& entries) {
  std::vector<TensorInfo> tensors;
  tensors.reserve(entries.size());
  for (const Signature::Entry& entry : entries)
    tensors.push_back(ToTensorInfo(Declare(entry.key, entry.type)));
  return tensors;
}

// Those of the whole model, or else of its largest part that converts.
std::optional<std::string> FlagsThatWork(const Refusal& refusal) {
  const Interface& interface = refusal.interface;
  if (refusal.problems.empty()) return FlagsFor(interface);
  const Adviser adviser(interface, refusal.flags);
  if (const auto flag = AreAboutOpset(refusal.problems) ? adviser.AllowingFloat32() : std::nullopt)
    return FlagsFor(interface) + " " + *flag;
  const std::vector<Cut> cuts = adviser.CutsAround(NodesInTheWay(interface, refusal.problems));
  if (!cuts.empty()) return FlagsFor(InterfaceAt(interface, cuts[0]));
  if (adviser.HelpsToResetState()) return FlagsFor(interface) + " --reset-state";
  return std::nullopt;
}

}  // namespace

void CountTensorFlowNodes(const Graph& graph, Inspection& inspection) {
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

void DescribeTensorFlowModel(SourceModel& source_model, const Source& source,
                             Inspection& inspection) {
  auto& model = dynamic_cast<TensorFlowModel&>(source_model);
  inspection.tag_sets = model.tag_sets;
  inspection.concrete_functions = model.saved_functions;
  for (const Signature& signature : model.signatures) {
    inspection.signatures.push_back(
        {signature.name, DescribeEntries(signature.inputs), DescribeEntries(signature.outputs)});
  }
  const VariableKeys keys = BindVariables(model, Log());
  for (const Node& node : model.graph->nodes()) {
    if (!IsVariable(node)) continue;
    const auto bound = keys.find(node.name);
    const bool is_stored =
        bound != keys.end() && model.checkpoint && model.checkpoint->TypeOf(bound->second.key);
    inspection.variables.push_back(
        {ToTensorInfo(Declare(node.name, VariableType(node))), is_stored ? bound->second.key : ""});
  }
  if (const Signature* signature = ChooseSignature(model, NormalizeRequestOf(source, {})))
    inspection.signature = signature->name;
}

// The flags that the user gave, with the format, signature, inputs and outputs spelled out.
std::string ConvertCommandFor(const Source& source, const SourceModel& source_model,
                              const Inspection& inspection, const Refusal& refusal) {
  const auto& model = dynamic_cast<const TensorFlowModel&>(source_model);
  const std::optional<std::string> ports = FlagsThatWork(refusal);
  if (!ports) return "";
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
  add(model.calls_trace ? "--concrete_function" : "--signature_def", inspection.signature);
  absl::StrAppend(&command, " ", *ports);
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

}  // namespace tf2onnx
