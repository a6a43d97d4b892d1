// Activations and norms that TensorFlow has no one op for.

#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

Value* GeluOperator(NodeContext& node) {
  return GeluAtOpset(node.builder(), FloatInput(node, 0), !node.attr_or("approximate", false),
                     node.opset());
}

Value* HardSwishOperator(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = FloatInput(node, 0);
  if (node.opset() >= 14) return b.Op("HardSwish", {x});
  return b.Mul(x, b.Op("HardSigmoid", {x}, {{"alpha", 1.F / 6}, {"beta", 0.5F}}));
}

// ONNX's slope may not be larger than the data.
Value* PreluOperator(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = FloatInput(node, 0);
  Value* slope = node.input(1);
  const Shape both = Broadcast(x->type.shape, slope->type.shape);
  if (both && SameDims(*both, x->dims())) return b.Op("PRelu", {x, slope});
  return b.Where(b.Less(x, 0), b.Mul(x, slope), x);
}

Values SoftmaxOperator(NodeContext& node) {
  return AsTensorFlow(node, "Softmax",
                      {node.builder().Mul(FloatInput(node, 0), node.attr<float>("beta"))});
}

Value* L2Normalized(NodeContext& node) {
  constexpr double kLeastNorm = 1e-6;
  Builder& b = node.builder();
  Value* x = FloatInput(node, 0);
  Value* squares = b.Reduce("ReduceSum", b.Mul(x, x), {ResolveAxis(-1, x)}, true);
  return Activated(node, b.Div(x, b.Max(b.Op("Sqrt", {squares}), kLeastNorm)));
}

}  // namespace

void RegisterTfliteElementwise(Registry& registry) {
  registry.Add("GELU", GeluOperator);
  registry.Add("HARD_SWISH", HardSwishOperator);
  registry.Add("L2_NORMALIZATION", L2Normalized);
  registry.Add("PRELU", PreluOperator);
  registry.Add("RELU_0_TO_1",
               [](NodeContext& node) { return node.builder().Clip(FloatInput(node, 0), 0, 1); });
  registry.Add("RELU_N1_TO_1",
               [](NodeContext& node) { return node.builder().Clip(FloatInput(node, 0), -1, 1); });
  registry.Add("SOFTMAX", SoftmaxOperator);
}

}  // namespace tf2onnx
