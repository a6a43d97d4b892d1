#include "tf2onnx/inspect.h"

#include "api/boundary.h"
#include "api/diagnosis.h"
#include "api/open_model.h"
#include "base/text.h"
#include "handlers/input_types.h"
#include "ir/printer.h"
#include "normalize/op_roles.h"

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

NodeInfo Describe(const Node& node, const Lowered* lowered) {
  NodeInfo info{node.name, node.op, NamesOf(node.inputs()), {}, {}};
  for (const Node* before : node.control_inputs) info.inputs.push_back("^" + before->name);
  for (const Value* output : node.outputs()) {
    if (!output->name.empty()) info.outputs.push_back(Describe(output->name, output, lowered));
  }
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

std::string CommandFor(const Source& source, const Interface& interface, const Cut& cut) {
  std::string command =
      absl::StrCat("tf2onnx-cpp convert --graphdef ", ShellQuoted(source.path + source.graphdef),
                   " ", FlagsFor(interface, cut));
  if (source.batch) absl::StrAppend(&command, " --batch ", *source.batch);
  return command;
}

// Fills in whether and how the model converts. Throws the reason if it does not.
void Assess(const Source& source, const SourceModel& model, const Interface& interface,
            const Lowered& lowered, Inspection& inspection) {
  RequireOutputs(model, interface);
  const std::vector<Cut> cuts = CutsAround(interface, lowered.problems);
  inspection.convert_command =
      CommandFor(source, interface,
                 cuts.empty() ? Cut{interface.InputValues(), interface.OutputValues()} : cuts[0]);
  inspection.unsupported_ops = UnsupportedOps(lowered.problems);
  if (!lowered.problems.empty()) throw DiagnoseProblems(model.path, interface, lowered.problems);
  const std::optional<Translation> lowest = TranslateAtLowest(interface, kLowestOpset);
  if (!lowest) throw DiagnoseObstacles(model.path, Translate(interface, kDefaultOpset), {});
  inspection.lowest_opset = lowest->opset;
}

Inspection InspectOrThrow(const InspectOptions& options) {
  Inspection inspection;
  const Log silent;
  const SourceModel model =
      OpenModel(options.source, silent, [&](const Graph& graph) { Count(graph, inspection); });
  inspection.path = model.path;
  inspection.format = "GraphDef";
  const std::vector<Node*> matches = MatchingNodes(*model.graph, options.node_pattern);

  Interface interface;
  std::optional<Lowered> lowered;
  try {
    interface = SelectInterface(*model.graph, RequestOf(options.source), silent);
    lowered = Lower(interface, kDefaultOpset, silent, matches);
    Assess(options.source, model, interface, *lowered, inspection);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUsage && !lowered) throw;
    inspection.problem = error.what();
  }
  const Lowered* types = lowered ? &*lowered : nullptr;
  for (const Port& port : interface.inputs) {
    inspection.inputs.push_back(Describe(port.spec.name, port.value, types));
  }
  for (const Port& port : interface.outputs) {
    inspection.outputs.push_back(Describe(port.spec.name, port.value, types));
  }
  for (const Node* node : matches) inspection.nodes.push_back(Describe(*node, types));
  return inspection;
}

}  // namespace

absl::StatusOr<Inspection> Inspect(const InspectOptions& options) {
  return Guarded([&] { return InspectOrThrow(options); });
}

}  // namespace tf2onnx
