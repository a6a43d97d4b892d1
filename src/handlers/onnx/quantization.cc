#include "handlers/onnx/arguments.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// A scale or a zero point, ready to broadcast over the first input.
Value* Parameter(const NodeContext& node, int64_t index, DType dtype) {
  Builder& b = node.builder();
  if (node.attr_or<int64_t>("block_size", 0) != 0) FailUnsupported("blocks are not supported");
  if (node.optional_input(index) == nullptr) return b.Scalar(dtype, 0);
  Value* x = b.Cast(node.input(index), dtype);
  if (ElementCount(x->dims()).Is(1)) return b.Reshape(x, Ints{});
  return Along(b, x, node.axis(), node.input(0)->rank());
}

DType NamedType(const NodeContext& node, const char* attribute, DType fallback) {
  const int64_t code = node.attr_or<int64_t>(attribute, 0);
  return code != 0 ? ElementTypeOf(code) : fallback;
}

Value* Quantized(Builder& b, Value* scaled, Value* zero, DType dtype) {
  if (!IsInteger(dtype) || SizeOf(dtype) > 2) FailInvalid("it can't give ", NameOf(dtype));
  const auto bound = [&](const char* op) {
    return b.Cast(NeutralOf(b, op, dtype), DType::kFloat32);
  };
  Value* y = b.Add(b.Cast(b.Op("Round", {scaled}), DType::kFloat32), zero);
  return b.Cast(b.Clip(y, bound("ReduceMax"), bound("ReduceMin")), dtype);
}

Value* QuantizeLinear(NodeContext& node) {
  Builder& b = node.builder();
  const Value* zero = node.optional_input(2);
  const DType dtype =
      zero != nullptr ? zero->dtype() : NamedType(node, "output_dtype", DType::kUInt8);
  DType precision = NamedType(node, "precision", node.input(1)->dtype());
  if (!IsFloat(precision)) precision = DType::kFloat32;
  Value* scaled = b.Div(b.Cast(node.input(0), precision), Parameter(node, 1, precision));
  return Quantized(b, scaled, Parameter(node, 2, DType::kFloat32), dtype);
}

Value* DequantizeLinear(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = b.Sub(b.Cast(node.input(0), DType::kFloat32), Parameter(node, 2, DType::kFloat32));
  return b.Cast(b.Mul(x, Parameter(node, 1, DType::kFloat32)),
                NamedType(node, "output_dtype", node.input(1)->dtype()));
}

}  // namespace

void RegisterOnnxQuantization(Registry& registry) {
  registry.Add("QuantizeLinear", QuantizeLinear);
  registry.Add("DequantizeLinear", DequantizeLinear);
  registry.Limit({"DequantizeLinear", "QuantizeLinear"}, "no blocks; computed in floats");
}

}  // namespace tf2onnx
