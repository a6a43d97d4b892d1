// Ops that make a tensor out of nothing, or hand one on unchanged.
#include "handlers/registry.h"
#include "onnx_ops/evaluate.h"

namespace tf2onnx {
namespace {

Value* Const(NodeContext& node) {
  Builder& b = node.builder();
  const auto& tensor = node.attr<Tensor>("value");
  const Tensor* element = tensor.splat_element();
  if (element == nullptr || tensor.size() <= kFoldingBudget) return b.Constant(tensor);
  return b.Expand(b.Constant(*element), b.Vector(tensor.shape()));
}

Value* PassThrough(NodeContext& node) { return node.input(0); }

// What these ops declare holds for every input that TensorFlow accepts.
Value* EnsureShape(NodeContext& node) {
  return node.builder().Refine(node.input(0), node.attr<Shape>("shape"));
}

Value* Fill(NodeContext& node) {
  return node.builder().Expand(node.input(1), node.input_of_rank(0, 1));
}

Value* FilledLike(NodeContext& node, int number) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* element = x->dtype() == DType::kString ? b.Constant(Tensor::FromStrings({}, {""}))
                                                : b.Scalar(x->dtype(), number);
  return b.Expand(element, b.ShapeOf(x));
}

Value* Range(NodeContext& node) {
  Builder& b = node.builder();
  Value* start = node.input_of_rank(0, 0);
  Value* limit = node.input_of_rank(1, 0);
  Value* delta = node.input_of_rank(2, 0);
  if (!IsFloat(start->dtype())) return b.Op("Range", {start, limit, delta});
  // ONNX Runtime adds the step up, and its rounding errors with it.
  Value* count = b.Op("Ceil", {b.Div(b.Sub(limit, start), delta)});
  return b.Add(b.Mul(b.Cast(b.Iota(count), start->dtype()), delta), start);
}

}  // namespace

void RegisterSources(Registry& registry) {
  registry.Add("Const", Const);
  registry.Add(
      {"Identity", "RefIdentity", "StopGradient", "PreventGradient", "Snapshot", "DeepCopy",
       "GuaranteeConst", "CheckNumerics", "CheckNumericsV2", "PlaceholderWithDefault", "Print"},
      PassThrough);
  registry.Add("EnsureShape", EnsureShape);
  registry.Add("Fill", Fill);
  registry.Add("ZerosLike", [](NodeContext& node) { return FilledLike(node, 0); });
  registry.Add("OnesLike", [](NodeContext& node) { return FilledLike(node, 1); });
  registry.Add("Range", Range);
}

}  // namespace tf2onnx
