#include "tf2onnx/json.h"

#include <array>

#include "api/invocation.h"
#include "base/json.h"
#include "ir/axes.h"

namespace tf2onnx {
namespace {

constexpr int kFormatVersion = 1;

Json DimensionJson(const Dimension& dimension) {
  return dimension.name.empty() ? Json(dimension.size) : Json(dimension.name);
}

Json TensorJson(const TensorInfo& tensor) {
  return {{"name", tensor.name},
          {"dtype", tensor.dtype},
          {"shape", tensor.shape ? ArrayOf(*tensor.shape, DimensionJson) : Json()}};
}

Json SignatureJson(const SignatureInfo& signature) {
  return {{"name", signature.name},
          {"inputs", ArrayOf(signature.inputs, TensorJson)},
          {"outputs", ArrayOf(signature.outputs, TensorJson)}};
}

Json VariableJson(const VariableInfo& variable) {
  Json json = TensorJson(variable.tensor);
  json["key"] = OrNull(variable.key);
  return json;
}

Json UnsupportedJson(const UnsupportedOp& entry) {
  return {{"op", entry.op}, {"count", entry.count}, {"node", entry.node}, {"reason", entry.reason}};
}

Json NodeJson(const NodeInfo& node) {
  return {{"name", node.name},
          {"op", node.op},
          {"inputs", node.inputs},
          {"outputs", ArrayOf(node.outputs, TensorJson)},
          {"attributes", node.attributes}};
}

Json QuantizedPortJson(const QuantizedPort& port) {
  return {{"name", port.name}, {"scale", port.scale}, {"zero_point", port.zero_point}};
}

Json CpuOpsJson(const CpuOps& ops) {
  return {{"op", ops.op}, {"count", ops.count}, {"nodes", ops.nodes}, {"reason", ops.reason}};
}

Json GpuFitJson(const std::optional<GpuFit>& fit) {
  if (!fit) return {};
  return {{"op_count", fit->op_count},
          {"gpu_op_count", fit->gpu_op_count},
          {"cpu_ops", ArrayOf(fit->cpu_ops, CpuOpsJson)},
          {"advice", OrNull(fit->advice)}};
}

Json StateJson(const State& state) { return {{"input", state.input}, {"output", state.output}}; }

Json OpJson(const SupportedOp& op) {
  return {{"name", op.name}, {"lowest_opset", OrNull(op.lowest_opset)}, {"limits", op.limits}};
}

Json LayoutJson(const ValueOrigin& value) {
  const Ints& axes = value.permutation;
  if (value.source_tensor.empty()) return {};
  if (axes.empty()) return "same";
  if (axes.size() < 3) return "transposed";
  if (axes == ToChannelsFirst(std::ssize(axes))) return "channels_first";
  return axes == ToChannelsLast(std::ssize(axes)) ? "channels_last" : "transposed";
}

Json OriginJson(const ValueOrigin& value) {
  return {{"name", value.name},
          {"onnx_node", OrNull(value.onnx_node)},
          {"onnx_op", OrNull(value.onnx_op)},
          {"source_node", OrNull(value.source_node)},
          {"source_tensor", OrNull(value.source_tensor)},
          {"layout", LayoutJson(value)},
          {"permutation", value.permutation.empty() ? Json() : Json(value.permutation)}};
}

Json ComparisonJson(const Comparison& comparison) {
  Json json = OriginJson(comparison.value);
  json.update({{"verdict", comparison.verdict},
               {"absolute_error", OrNull(comparison.absolute_error)},
               {"relative_error", OrNull(comparison.relative_error)},
               {"cosine", OrNull(comparison.cosine)},
               {"note", OrNull(comparison.note)}});
  return json;
}

Json VerificationJson(const Verification& verification) {
  Json divergence;
  if (verification.first_divergence) {
    divergence = ComparisonJson(verification.first_divergence->layer);
    divergence["source_nodes"] = verification.first_divergence->source_nodes;
  }
  return {{"passed", verification.passed},
          {"reference", verification.reference},
          {"candidate", verification.candidate},
          {"samples", verification.samples},
          {"outputs", ArrayOf(verification.outputs, ComparisonJson)},
          {"first_divergence", divergence},
          {"layers", ArrayOf(verification.layers, ComparisonJson)}};
}

Json TensorErrorJson(const TensorError& tensor) {
  return {{"name", OrNull(tensor.name)},
          {"error", OrNull(tensor.error)},
          {"absolute_error", OrNull(tensor.absolute_error)}};
}

Json LayerErrorJson(const LayerError& layer) {
  Json json = {{"node", layer.node}, {"op", OrNull(layer.op)}};
  json.update(TensorErrorJson(layer.result));
  json["added_error"] = layer.added_error;
  return json;
}

Json QuantizedJson(const Quantized& quantized) {
  return {{"mode", NameOf(quantized.mode)},
          {"weight_count", quantized.weight_count},
          {"integer_op_count", quantized.integer_op_count},
          {"float_ops", quantized.float_ops},
          {"sample_count", quantized.sample_count},
          {"clipped_share", quantized.clipped_share},
          {"outputs", ArrayOf(quantized.outputs, TensorErrorJson)},
          {"layers", ArrayOf(quantized.layers, LayerErrorJson)}};
}

}  // namespace

std::string ToJson(const Inspection& inspection) {
  const Json json = {
      {"format_version", kFormatVersion},
      {"path", inspection.path},
      {"format", inspection.format},
      {"tag_sets", inspection.tag_sets},
      {"signatures", ArrayOf(inspection.signatures, SignatureJson)},
      {"signature", OrNull(inspection.signature)},
      {"concrete_functions", inspection.concrete_functions},
      {"variables", ArrayOf(inspection.variables, VariableJson)},
      {"inputs", ArrayOf(inspection.inputs, TensorJson)},
      {"outputs", ArrayOf(inspection.outputs, TensorJson)},
      {"state", ArrayOf(inspection.state, StateJson)},
      {"node_count", inspection.node_count},
      {"parameter_count", inspection.parameter_count},
      {"variable_count", inspection.variable_count},
      {"variable_parameter_count", inspection.variable_parameter_count},
      {"control_edge_count", inspection.control_edge_count},
      {"op_counts", inspection.op_counts},
      {"unsupported_ops", ArrayOf(inspection.unsupported_ops, UnsupportedJson)},
      {"lowest_opset", OrNull(inspection.lowest_opset)},
      {"problem", OrNull(inspection.problem)},
      {"warnings", inspection.warnings},
      {"convert_command", OrNull(inspection.convert_command)},
      {"nodes", ArrayOf(inspection.nodes, NodeJson)},
      {"quantization", OrNull(inspection.quantization)},
      {"quantized_ports", ArrayOf(inspection.quantized_ports, QuantizedPortJson)},
      {"metadata", inspection.metadata},
      {"appended_files", inspection.appended_files},
      {"bundled_models", inspection.bundled_models},
      {"bundle_model", OrNull(inspection.bundle_model)},
      {"gpu", GpuFitJson(inspection.gpu)},
  };
  return Dump(json);
}

std::string ToJson(const std::vector<SupportedOp>& ops, const std::vector<RefusedOp>& refused) {
  Json json = {{"format_version", kFormatVersion}, {"ops", ArrayOf(ops, OpJson)}};
  for (const auto& [name, reason] : refused)
    json["refused"].push_back({{"name", name}, {"reason", reason}});
  return Dump(json);
}

std::string ToJson(const Report& report, const absl::Status& outcome) {
  constexpr auto kStatuses = std::to_array({"ok", "internal_error", "wrong_usage", "invalid_input",
                                            "unsupported", "mismatch", "cannot_write"});
  const bool differs = outcome.ok() && report.verification && !report.verification->passed;
  const auto code = static_cast<int>(differs ? ExitCode::kResultsDiffer : ExitCodeOf(outcome));
  Json errors = Json::array();
  if (!outcome.ok()) errors.push_back(outcome.message());
  if (differs)
    errors.push_back("the results differ from those of " + report.verification->reference);
  return Dump({
      {"format_version", kFormatVersion},
      {"converter_version", Version()},
      {"command", report.command},
      {"status", kStatuses.at(code)},
      {"exit_code", code},
      {"dry_run", report.dry_run},
      {"source", OrNull(report.source)},
      {"onnx", OrNull(report.onnx)},
      {"partial_onnx", OrNull(report.partial_onnx)},
      {"exported", OrNull(report.exported)},
      {"opset", OrNull(report.opset)},
      {"inputs", ArrayOf(report.inputs, TensorJson)},
      {"outputs", ArrayOf(report.outputs, TensorJson)},
      {"state", ArrayOf(report.state, StateJson)},
      {"quantized_ports", ArrayOf(report.quantized_ports, QuantizedPortJson)},
      {"state_file", OrNull(report.state_file)},
      {"unsupported_ops", ArrayOf(report.unsupported_ops, UnsupportedJson)},
      {"gpu", GpuFitJson(report.gpu)},
      {"warnings", report.warnings},
      {"errors", errors},
      {"verification", report.verification ? VerificationJson(*report.verification) : Json()},
      {"quantization", report.quantized ? QuantizedJson(*report.quantized) : Json()},
      {"values", ArrayOf(report.values, OriginJson)},
  });
}

}  // namespace tf2onnx
