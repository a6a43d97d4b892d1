#include "absl/strings/str_join.h"
#include "interface/patch.h"
#include "ir/printer.h"
#include "pipeline/onnx_input.h"
#include "pipeline/tally.h"

namespace tf2onnx {
namespace {

NodeInfo Describe(const Node& node, const LoweredOnnx& lowered) {
  NodeInfo info = {node.name, node.op};
  for (const Value* input : node.inputs())
    info.inputs.push_back(input != nullptr ? input->name : "");
  for (const Value* output : node.outputs()) {
    const auto found = lowered.types.find(output);
    info.outputs.push_back(
        ToTensorInfo(output->name, found != lowered.types.end() ? found->second : output->type));
  }
  for (const auto& [name, value] : node.attributes) {
    if (!name.starts_with('_'))
      info.attributes[name] = std::holds_alternative<Region>(value) ? "graph" : ToString(value);
  }
  return info;
}

void Count(OnnxModel& model, Inspection& inspection) {
  for (const Graph* graph : GraphsIn(*model.graph)) {
    for (const Node& node : graph->nodes()) {
      if (node.op == "Placeholder") continue;
      ++inspection.node_count;
      ++inspection.op_counts[node.op];
      if (const auto* tensor = node.attributes.GetIf<Tensor>("value"))
        inspection.parameter_count += tensor->size();
    }
  }
}

std::string CommandFor(const ExportOptions& options) {
  std::string command = "tf2onnx-cpp export " + ShellQuoted(options.model) + " --to saved-model";
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) absl::StrAppend(&command, " ", flag, " ", ShellQuoted(value));
  };
  add("--inputs", absl::StrJoin(options.inputs, ","));
  add("--outputs", absl::StrJoin(options.outputs, ","));
  add("--batch", options.batch ? absl::StrCat(*options.batch) : "");
  add("--patch", options.patch);
  return command;
}

std::vector<OnnxProblem> ProblemsFor(const OnnxInterface& interface, LoweredOnnx lowered,
                                     Runtime target) {
  RetargetOnnx(interface, target, /*optimize=*/true, lowered, [](std::string_view) {});
  return lowered.problems;
}

}  // namespace

Inspection InspectOnnx(const InspectOptions& options) {
  ExportOptions wanted = OnnxOptionsOf(options.source);
  wanted.model = options.source.path;
  OnnxModel model = LoadOnnx(wanted.model);
  Inspection inspection = {.path = model.path, .format = "ONNX"};
  Count(model, inspection);
  ApplyPatch(wanted.patch, *model.graph, Log());
  const OnnxInterface interface = ChooseInterface(model, wanted, Log());
  LoweredOnnx lowered = LowerOnnx(interface);
  for (const OnnxPort& port : interface.inputs)
    inspection.inputs.push_back(DescribeInput(port, interface));
  for (const OnnxPort& port : interface.outputs) {
    const auto found = lowered.types.find(port.value);
    inspection.outputs.push_back(ToTensorInfo(
        port.name, found != lowered.types.end() ? found->second : Type(), &interface.symbols));
  }
  const std::optional<std::string>& pattern = options.node_pattern;
  for (const Node& node : model.graph->nodes()) {
    if (pattern && (MatchesPattern(*pattern, node.name) || MatchesPattern(*pattern, node.op)))
      inspection.nodes.push_back(Describe(node, lowered));
  }

  const std::vector<OnnxProblem> problems =
      ProblemsFor(interface, std::move(lowered), Runtime::kTensorFlow);
  inspection.unsupported_ops = UnsupportedOps(problems);
  inspection.convert_command = CommandFor(wanted);
  if (problems.empty()) {
    inspection.lowest_opset = model.opset;
    for (const UnsupportedOp& each :
         UnsupportedOps(ProblemsFor(interface, LowerOnnx(interface), Runtime::kLiteRt)))
      inspection.warnings.push_back(
          absl::StrCat("with --to tflite, ", each.op, " ", each.node, " fails: ", each.reason));
  } else {
    inspection.problem =
        DiagnoseOnnx(model.path + " can't be exported.", interface, problems).what();
  }
  InputWatch::RequireNoChange();
  return inspection;
}

}  // namespace tf2onnx
