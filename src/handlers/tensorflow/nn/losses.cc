// Losses. The cross entropies also give their gradients.
#include "handlers/registry.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

Value* OverClasses(Builder& b, std::string_view op, Value* logits) {
  return b.Op(op, {logits}, {{"axis", 1}});
}

// `terms` are what each class adds to the log-likelihood.
Values LossAndGradient(NodeContext& node, Value* terms, Value* gradient) {
  Builder& b = node.builder();
  Value* loss = b.Op("Neg", {b.Reduce("ReduceSum", terms, {1}, false)});
  return {b.Cast(loss, node.output_dtype()), b.Cast(gradient, node.output_dtype())};
}

// The logits and the labels are broadcast against each other.
Values SoftmaxCrossEntropy(NodeContext& node) {
  Builder& b = node.builder();
  Value* labels = InWorkingPrecision(b, node.input(1));
  Value* logits = b.Expand(InWorkingPrecision(b, node.input(0)), b.ShapeOf(labels));
  logits = b.Refine(logits, Dims(2));
  Value* terms = b.Mul(labels, OverClasses(b, "LogSoftmax", logits));
  Value* gradient = b.Sub(OverClasses(b, "Softmax", logits), labels);
  return LossAndGradient(node, terms, b.Refine(gradient, logits->type.shape));
}

Values SparseSoftmaxCrossEntropy(NodeContext& node) {
  Builder& b = node.builder();
  Value* logits = InWorkingPrecision(b, node.input_of_rank(0, 2));
  Value* labels = b.RefineAxis(b.Int64(node.input_of_rank(1, 1)), 0, logits->dim(0));
  Value* is_label = b.Equal(b.Unsqueeze(labels, {1}), b.Iota(b.Sizes(logits, {1})));
  // Selects instead of multiplying by 0, as another class may have a logit of -infinity.
  Value* terms = b.Where(is_label, OverClasses(b, "LogSoftmax", logits), 0);
  Value* chances = OverClasses(b, "Softmax", logits);
  return LossAndGradient(node, terms, b.Where(is_label, b.Sub(chances, 1), chances));
}

Value* L2Loss(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = InWorkingPrecision(b, node.input(0));
  Value* sum = b.Op("ReduceSum", {b.Mul(x, x)}, {{"keepdims", 0}});
  return b.Cast(b.Mul(sum, 0.5), node.output_dtype());
}

}  // namespace

void RegisterLosses(Registry& registry) {
  registry.Add("SoftmaxCrossEntropyWithLogits", SoftmaxCrossEntropy);
  registry.Add("SparseSoftmaxCrossEntropyWithLogits", SparseSoftmaxCrossEntropy);
  registry.Add("L2Loss", L2Loss);
}

}  // namespace tf2onnx
