#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/algebra.h"
#include "optimizer/layer_norm_spellings.h"
#include "optimizer/passes.h"

namespace tf2onnx {
namespace {

constexpr const char* kLayerNorm = "LayerNormalization";

// `constant` in the shape of `scale`; null where it also varies along the axes in front.
Value* ShapedLike(Builder& b, Value* constant, const Value* scale) {
  const Ints& wanted = scale->constant()->shape();
  Ints shape = constant->constant()->shape();
  while (shape.size() > wanted.size() && shape[0] == 1) shape.erase(shape.begin());
  if (shape.size() > wanted.size()) return nullptr;
  const auto fits = [](int64_t size, int64_t full) { return size == 1 || size == full; };
  if (!std::equal(shape.rbegin(), shape.rend(), wanted.rbegin(), fits)) return nullptr;
  Value* shaped = b.Expand(b.Reshape(constant, shape), b.Vector(wanted));
  return shaped->constant() != nullptr ? shaped : nullptr;
}

Value* WithScaleOrShift(Builder& b, const Node& node) {
  if (!IsOneOf(node.op, {"Mul", "Add"})) return nullptr;
  const std::optional<ConstantOperand> operands = MatchConstantOperand(node);
  const Node* norm = operands ? MadeOnlyForOneUserBy(operands->variable, kLayerNorm) : nullptr;
  if (norm == nullptr || norm->optional_input(2) != nullptr ||
      operands->constant->rank() > norm->output()->rank()) {
    return nullptr;
  }
  Value* weights = ShapedLike(b, operands->constant, norm->input(1));
  if (weights == nullptr) return nullptr;
  Values inputs = norm->inputs();
  if (node.op == "Mul") {
    inputs[1] = b.Mul(weights, inputs[1]);
    if (inputs[1]->constant() == nullptr) return nullptr;
  } else {
    inputs.push_back(weights);
  }
  return b.Raw(kLayerNorm, inputs, norm->attributes, {norm->output()->type})->output();
}

// Whether the mean of a bias is large beside its spread.
bool IsOffset(const Tensor& bias, double epsilon) {
  constexpr int64_t kLargestBias = 1 << 16;
  if (bias.size() > kLargestBias || !IsFloat(bias.dtype())) return false;
  double sum = 0;
  double squares = 0;
  for (const double element : bias.ToDoubles()) {
    sum += element;
    squares += element * element;
  }
  const auto count = static_cast<double>(bias.size());
  const double squared_mean = (sum / count) * (sum / count);
  return squared_mean > 16 * (squares / count - squared_mean + epsilon);
}

// Whether learned weights make the elements of `x`, so that their mean is small beside their
// spread.
bool IsSpreadByWeights(const Value* x, double epsilon, int depth = 0) {
  constexpr int kDeepest = 8;
  const Node* node = x->producer();
  if (node == nullptr || depth > kDeepest) return false;
  const auto is_spread = [&](const Value* input) {
    return IsSpreadByWeights(input, epsilon, depth + 1);
  };
  const auto is_constant = [](const Value* input) { return input->constant() != nullptr; };
  const auto is_offset = [&](const Value* input) {
    return is_constant(input) && IsOffset(*input->constant(), epsilon);
  };
  if (IsOneOf(node->op, {"Conv", "ConvTranspose", "Einsum", "MatMul"})) {
    return std::ranges::any_of(node->inputs(), is_constant);
  }
  if (node->op == "Gather" && is_constant(node->input(0))) return !is_offset(node->input(0));
  if (IsOneOf(node->op, {"Add", "Mul"})) {
    return (node->op == "Add" ? std::ranges::none_of(node->inputs(), is_offset)
                              : std::ranges::any_of(node->inputs(), is_constant)) &&
           std::ranges::any_of(node->inputs(), is_spread);
  }
  if (node->op == "Concat") return is_spread(node->inputs().back());
  const bool passes_on =
      IsReshaping(node->op) || IsOneOf(node->op, {"Cast", "Gelu", "Relu", "Slice", "Transpose"});
  return passes_on && is_spread(node->input(0));
}

// ONNX Runtime takes the variance as mean(x^2) - mean(x)^2, which loses all its digits where the
// mean is large. Where it may be, the mean is subtracted first.
Value* ForOpset(Builder& b, const Node& norm, int opset) {
  Value* x = norm.input(0);
  const float epsilon = norm.attributes.Get<float>("epsilon");
  const bool is_safe = IsSpreadByWeights(x, epsilon);
  if (opset >= 17 && is_safe) return nullptr;
  const Ints axes = Iota(x->rank() + norm.attributes.Get<int64_t>("axis"), x->rank());
  Value* centered = b.Sub(x, b.Reduce("ReduceMean", x, axes, true));
  if (opset >= 17) {
    Values inputs = norm.inputs();
    inputs[0] = centered;
    return b.Raw(kLayerNorm, inputs, norm.attributes, {x->type})->output();
  }
  // With Pow, and only then, ONNX Runtime makes its one op of this when it loads the model.
  Value* squares = is_safe ? b.Binary("Pow", centered, 2) : b.Mul(centered, centered);
  Value* variance = b.Reduce("ReduceMean", squares, axes, true);
  Value* y = b.Div(centered, b.Op("Sqrt", {b.Add(variance, double{epsilon})}));
  const Tensor* repeated = norm.input(1)->constant()->splat_element();
  if (repeated == nullptr || repeated->ToDoubles()[0] != 1) y = b.Mul(y, norm.input(1));
  return norm.optional_input(2) != nullptr ? b.Add(y, norm.input(2)) : y;
}

}  // namespace

bool FuseLayerNormalization(Graph& graph, int opset) {
  const auto fuse = [](Builder& b, Node& node) {
    Value* fused = WithScaleOrShift(b, node);
    return OneOrNone(fused != nullptr ? fused : AsLayerNormalization(b, node));
  };
  if (!RewriteNodes(graph, fuse, NewNodes::kRewriteToo)) return false;
  RewriteNodes(graph, [opset](Builder& b, Node& node) {
    return OneOrNone(node.op == kLayerNorm ? ForOpset(b, node, opset) : nullptr);
  });
  return true;
}

}  // namespace tf2onnx
