#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "optimizer/algebra/fusion.h"
#include "optimizer/fusion/group_norms.h"
#include "optimizer/fusion/layer_norm_spellings.h"
#include "optimizer/fusion/passes.h"
#include "optimizer/fusion/row_means.h"

namespace tf2onnx {
namespace {

constexpr const char* kLayerNorm = "LayerNormalization";
constexpr const char* kRmsNorm = "RMSNormalization";

// Expands `constant` to the shape of `scale`. Returns null if it also varies along other axes.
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

// A norm without a shift, times or plus a constant. An RMS norm can take no shift.
Value* WithScaleOrShift(Builder& b, const Node& node, WhyNot& why_not) {
  if (!IsOneOf(node.op, {"Mul", "Add"})) return nullptr;
  const std::optional<ConstantOperand> operands = MatchConstantOperand(node);
  const Node* norm = operands ? MadeOnlyForOneUserBy(operands->variable, kLayerNorm) : nullptr;
  if (operands && norm == nullptr && node.op == "Mul")
    norm = MadeOnlyForOneUserBy(operands->variable, kRmsNorm);
  if (norm == nullptr || norm->optional_input(2) != nullptr) return nullptr;
  if (operands->constant->rank() > norm->output()->rank()) return why_not("the constant adds axes");
  Value* weights = ShapedLike(b, operands->constant, norm->input(1));
  if (weights == nullptr)
    return why_not("the constant varies along an axis that is not normalized");
  Values inputs = norm->inputs();
  if (node.op == "Mul") {
    inputs[1] = b.Mul(weights, inputs[1]);
    if (inputs[1]->constant() == nullptr) return why_not("the scale is too large to fold");
  } else {
    inputs.push_back(weights);
  }
  return b.Raw(norm->op, inputs, norm->attributes, {norm->output()->type})->output();
}

Value* Centered(Builder& b, Value* x, const Ints& axes) {
  return b.Sub(x, b.Reduce("ReduceMean", x, axes, true));
}

// y / sqrt(mean(squares) + epsilon) * scale, as `norm` has them.
Value* SpelledOut(Builder& b, const Node& norm, Value* y, Value* squares, Attributes of_division) {
  const Ints axes = Iota(y->rank() + norm.attributes.Get<int64_t>("axis"), y->rank());
  Value* variance = b.Reduce("ReduceMean", squares, axes, true);
  Value* deviation = b.Op("Sqrt", {b.Add(variance, double{norm.attributes.Get<float>("epsilon")})});
  y = b.Op("Div", {y, deviation}, std::move(of_division));
  const Tensor* repeated = norm.input(1)->constant()->splat_element();
  return repeated == nullptr || repeated->ToDoubles()[0] != 1 ? b.Mul(y, norm.input(1)) : y;
}

// Respells a LayerNormalization for the opset, or returns null to keep it. Unless the mean is known
// to be small, it is subtracted first: ONNX Runtime 1.26 takes the variance as
// mean(x^2) - mean(x)^2, which loses all its digits if the mean is large.
Value* ForOpset(Builder& b, const Node& norm, bool has_small_mean, const Target& target) {
  const int opset = target.opset;
  if (opset >= 17 && has_small_mean) return nullptr;
  Value* x = norm.input(0);
  const Ints axes = Iota(x->rank() + norm.attributes.Get<int64_t>("axis"), x->rank());
  if (opset >= 17) {
    Values inputs = norm.inputs();
    inputs[0] = Centered(b, x, axes);
    return b.Raw(kLayerNorm, inputs, norm.attributes, {x->type})->output();
  }
  // ONNX Runtime fuses this spelling on load, if it has a shift and one axis.
  Value* shift = norm.optional_input(2);
  const bool is_fusable = target.runtime == Runtime::kOnnxRuntime && shift != nullptr &&
                          axes.size() == 1 && x->dtype() == DType::kFloat32;
  if (is_fusable && !has_small_mean) x = Centered(b, x, axes);
  Value* centered = Centered(b, x, axes);
  Value* squares = is_fusable ? b.Binary("Pow", centered, 2) : b.Mul(centered, centered);
  Value* y = SpelledOut(b, norm, centered, squares,
                        is_fusable ? Attributes{{kDividesCenteredRows, 1}} : Attributes{});
  return shift != nullptr ? b.Add(y, shift) : y;
}

}  // namespace

bool FuseLayerNormalization(Graph& graph, const Target& target, const Log& log) {
  const int opset = target.opset;
  const auto fuse = [](Builder& b, const Node& node, WhyNot& why_not) {
    Value* fused = WithScaleOrShift(b, node, why_not);
    if (fused == nullptr) fused = IntoGroupNormalization(b, node, why_not);
    return fused != nullptr ? fused : AsLayerNormalization(b, node, why_not);
  };
  if (!FuseNodes(graph, "fuse-layer-norm", log, fuse, NewNodes::kRewriteToo)) return false;
  RowMeans means;
  NodeSet with_small_mean;
  for (const Node& node : graph.nodes()) {
    if (node.op == kLayerNorm &&
        (!target.Has(Quirk::kInexactLayerNorm) ||
         (node.attributes.Get<int64_t>("axis") == -1 && means.AreSmall(node.input(0))))) {
      with_small_mean.insert(&node);
    }
  }
  RewriteNodes(graph, [&](Builder& b, Node& node) {
    if (node.op == kRmsNorm && opset < 23)
      return Values{SpelledOut(b, node, node.input(0), b.Binary("Pow", node.input(0), 2), {})};
    if (node.op == "GroupNormalization") return Values{SpellGroupNormalization(b, node, target)};
    if (node.op != kLayerNorm) return Values{};
    return OneOrNone(ForOpset(b, node, with_small_mean.contains(&node), target));
  });
  return true;
}

}  // namespace tf2onnx
