#include <limits>

#include "absl/strings/str_join.h"
#include "base/text.h"
#include "normalize/state/variable_keys.h"
#include "pipeline/convert_command.h"
#include "pipeline/report.h"
#include "pipeline/tensorflow_input.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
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
  inspection.signatures = DescribeSignatures(model);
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

std::string ConvertCommandFor(const Source& source, const SourceModel& source_model,
                              const Inspection& inspection, const Refusal& refusal) {
  const auto& model = dynamic_cast<const TensorFlowModel&>(source_model);
  const bool is_checkpoint = model.format == ModelFormat::kCheckpoint && source.checkpoint.empty();
  const char* flag = model.format == ModelFormat::kSavedModel ? "--saved-model"
                     : model.format == ModelFormat::kTfjs     ? "--tfjs"
                     : is_checkpoint                          ? "--checkpoint"
                                                              : "--graphdef";
  return ConvertCommand(
      source, flag,
      {model.calls_trace ? "--concrete_function" : "--signature_def", inspection.signature},
      refusal);
}

}  // namespace tf2onnx
