// The ops of a model in QOperator form. Each becomes what the QDQ form has in its place.
#include "handlers/onnx/fused/operands.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// For levels that their scale and zero point follow among the inputs.
Value* RealInput(const NodeContext& node, int64_t index, int64_t axis) {
  return RealNumbers(node, node.input(index), node.input(index + 1), node.optional_input(index + 2),
                     axis);
}

// The same, for one scale and one zero point.
Value* RealData(const NodeContext& node, int64_t index) {
  Value* zero = node.optional_input(index + 2) != nullptr ? node.scalar_input(index + 2) : nullptr;
  return RealNumbers(node, node.input(index), node.scalar_input(index + 1), zero);
}

// `index` is that of the result's scale, which its zero point follows.
Value* ResultLevels(const NodeContext& node, Value* y, int64_t index) {
  Builder& b = node.builder();
  Value* zero = node.optional_input(index + 1) != nullptr ? node.scalar_input(index + 1)
                                                          : b.Scalar(node.input(0)->dtype(), 0);
  return node.LowerAs(Dialect::kOnnx, "QuantizeLinear",
                      {y, b.Cast(node.scalar_input(index), DType::kFloat32), zero}, {},
                      {zero->dtype()})[0];
}

// A bias counts in the steps of the products that it is added to.
Value* RealBias(const NodeContext& node, int64_t index) {
  Builder& b = node.builder();
  Value* bias = node.optional_input(index);
  if (bias == nullptr) return nullptr;
  Value* scale = b.Mul(node.scalar_input(1), AsVector(b, node.input(4)));
  if (bias->rank() == 0 || bias->dim(-1).Is(1)) bias = b.Expand(bias, b.ShapeOf(scale));
  return RealNumbers(node, bias, scale, nullptr, bias->rank() - 1);
}

Value* QLinearConv(NodeContext& node) {
  const bool is_transposed = node.op().ends_with("Transpose");
  const auto convolved = [&](Value* x) {
    return PlainOp(node, is_transposed ? "ConvTranspose" : "Conv",
                   {x, RealInput(node, 3, is_transposed ? 1 : 0), RealBias(node, 8)},
                   node.source().attributes);
  };
  return WithChannelsFirst(
      node.builder(), node.input(0), node.flag("channels_last"), [&](Value* x) {
        Value* real = RealNumbers(node, x, node.scalar_input(1), node.scalar_input(2));
        return ResultLevels(node, convolved(real), 6);
      });
}

Value* QLinearMatMul(NodeContext& node) {
  return ResultLevels(node,
                      PlainOp(node, "MatMul", {RealInput(node, 0, -2), RealInput(node, 3, -1)}), 6);
}

Value* QGemm(NodeContext& node) {
  Attributes attributes = node.source().attributes;
  attributes.Set("beta", node.attr_or("alpha", 1.0F));
  Value* weights = RealInput(node, 3, node.flag("transB") ? 0 : 1);
  Value* y = PlainOp(node, "Gemm", {RealData(node, 0), weights, RealBias(node, 6)}, attributes);
  if ((node.optional_input(7) == nullptr) != (node.optional_input(8) == nullptr))
    FailInvalid("its result needs both a scale and a zero point, or neither");
  return node.optional_input(7) != nullptr ? ResultLevels(node, y, 7) : y;
}

// What follows "QLinear" in the op's name.
std::string FloatOpOf(const NodeContext& node) {
  constexpr std::string_view kMark = "QLinear";
  return node.op().substr(node.op().find(kMark) + kMark.size());
}

Value* QLinearBinary(NodeContext& node) {
  return ResultLevels(node, PlainOp(node, FloatOpOf(node), {RealData(node, 0), RealData(node, 3)}),
                      6);
}

Value* QLinearUnary(NodeContext& node) {
  Value* zero = node.optional_input(2) != nullptr ? node.scalar_input(2) : nullptr;
  return WithChannelsFirst(
      node.builder(), node.input(0), node.flag("channels_last"), [&](Value* x) {
        Value* real = RealNumbers(node, x, node.scalar_input(1), zero);
        return ResultLevels(node, PlainOp(node, FloatOpOf(node), {real}, node.source().attributes),
                            3);
      });
}

Value* QLinearSoftmax(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t axis = NormalizeAxis(node.attr_or<int64_t>("axis", -1), x->rank());
  // Until opset 13 it ran over all axes from `axis` on.
  const bool merges = node.attr<int64_t>("opset") < 13 && axis < x->rank() - 1;
  Values inputs = node.inputs();
  if (merges) {
    inputs[0] =
        b.Reshape(x, b.Concat({SizeBetween(b, x, 0, axis), SizeBetween(b, x, axis, x->rank())}));
  }
  Value* real = RealData(node.With(inputs, b), 0);
  Value* y = ResultLevels(node, PlainOp(node, "Softmax", {real}, {{"axis", merges ? 1 : axis}}), 3);
  return merges ? b.Reshape(y, b.ShapeOf(x)) : y;
}

Value* QLinearConcat(NodeContext& node) {
  if (node.input_count() % 3 != 2) FailInvalid("each part needs a scale and a zero point");
  Values parts;
  for (int64_t i = 2; i < node.input_count(); i += 3) {
    const DType dtype = node.input(1)->dtype();
    if (node.input(i)->dtype() != dtype || node.input(i + 1)->dtype() != DType::kFloat32 ||
        node.input(i + 2)->dtype() != dtype)
      FailInvalid("its inputs from ", i, " on are not levels, a scale and a zero point");
    parts.push_back(RealData(node, i));
  }
  return ResultLevels(node, PlainOp(node, "Concat", parts, {{"axis", node.attr<int64_t>("axis")}}),
                      0);
}

Value* QLinearWhere(NodeContext& node) {
  return ResultLevels(
      node, PlainOp(node, "Where", {node.input(0), RealData(node, 1), RealData(node, 4)}), 7);
}

Value* MicrosoftQuantize(NodeContext& node) {
  const Value* zero = node.optional_input(2);
  return node.LowerAs(Dialect::kOnnx, "QuantizeLinear", node.inputs(), node.source().attributes,
                      {zero != nullptr ? zero->dtype() : DType::kUInt8})[0];
}

Value* MicrosoftDequantize(NodeContext& node) {
  return node.LowerAs(Dialect::kOnnx, "DequantizeLinear", node.inputs(), node.source().attributes,
                      {node.input(1)->dtype()})[0];
}

}  // namespace

void RegisterOnnxLinearOps(Registry& registry) {
  const OpNames convolutions = {"QLinearConv", "com.microsoft.QLinearConv",
                                "com.microsoft.QLinearConvTranspose"};
  registry.Add(convolutions, QLinearConv);
  registry.Limit(convolutions, "at most 3 spatial axes; weights of a fixed shape");
  registry.Add("QLinearMatMul", QLinearMatMul);
  registry.Limit("QLinearMatMul", "one scale for the result");
  registry.Add("com.microsoft.QGemm", QGemm);
  registry.Add({"com.microsoft.QLinearAdd", "com.microsoft.QLinearMul"}, QLinearBinary);
  registry.Add({"com.microsoft.QLinearAveragePool", "com.microsoft.QLinearGlobalAveragePool",
                "com.microsoft.QLinearLeakyRelu", "com.microsoft.QLinearReduceMean",
                "com.microsoft.QLinearSigmoid"},
               QLinearUnary);
  registry.Add("com.microsoft.QLinearSoftmax", QLinearSoftmax);
  registry.Add("com.microsoft.QLinearConcat", QLinearConcat);
  registry.Add("com.microsoft.QLinearWhere", QLinearWhere);
  registry.Add("com.microsoft.QuantizeLinear", MicrosoftQuantize);
  registry.Add("com.microsoft.DequantizeLinear", MicrosoftDequantize);
}

}  // namespace tf2onnx
