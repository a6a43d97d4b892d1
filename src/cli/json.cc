#include "cli/json.h"

#include "nlohmann/json.hpp"

namespace tf2onnx {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json OrNull(std::optional<int> number) { return number ? Json(*number) : Json(); }

template <typename T, typename Converter>
Json ArrayOf(const std::vector<T>& items, const Converter& convert) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(convert(item));
  return array;
}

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

Json OpJson(const SupportedOp& op) {
  return {{"name", op.name}, {"lowest_opset", OrNull(op.lowest_opset)}, {"limits", op.limits}};
}

std::string Dump(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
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
  };
  return Dump(json);
}

std::string ToJson(const std::vector<SupportedOp>& ops) {
  return Dump({{"format_version", kFormatVersion}, {"ops", ArrayOf(ops, OpJson)}});
}

}  // namespace tf2onnx
