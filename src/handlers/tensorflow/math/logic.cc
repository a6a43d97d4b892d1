// Comparisons, logic and selection.
#include <cmath>

#include "handlers/registry.h"
#include "handlers/tensorflow/common/signed_zeros.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

Value* Equal(NodeContext& node) {
  Builder& b = node.builder();
  const auto x = StaticSizes(node.input(0)->type.shape);
  const auto y = StaticSizes(node.input(1)->type.shape);
  if (x && y && !node.attr<bool>("incompatible_shape_error")) {
    for (auto i = x->rbegin(), j = y->rbegin(); i != x->rend() && j != y->rend(); ++i, ++j) {
      if (*i != *j && *i != 1 && *j != 1) return b.Scalar(DType::kBool, 0);
    }
  }
  return b.Equal(node.input(0), node.input(1));
}

Value* NotEqual(NodeContext& node) { return node.builder().Not(Equal(node)); }

Value* IsFinite(NodeContext& node) {
  Builder& b = node.builder();
  return b.Less(b.Op("Abs", {node.input(0)}), kInfinity);
}

// Whether the condition rules out that `x` is -0, as in where(x != 0, x, 1).
bool ExcludesNegativeZero(const Value* condition, const Value* x) {
  if (const std::optional<double> known = ConstantScalar(x))
    return *known != 0 || !std::signbit(*known);
  const Node* negation = MadeBy(condition, "Not");
  const Node* test =
      negation != nullptr ? MadeBy(negation->input(0), "Equal") : MadeBy(condition, "Greater");
  if (test == nullptr || test->input(0) != x) return false;
  const std::optional<double> bound = ConstantScalar(test->input(1));
  return negation != nullptr ? bound == 0 : bound >= 0;
}

Value* Choose(NodeContext& node, Value* condition, Value* x, Value* y) {
  Builder& b = node.builder();
  Value* chosen = b.Where(condition, x, y);
  if (!node.target().Has(Quirk::kWhereLosesNegativeZero) || !SignOfZeroMatters(node) ||
      ExcludesNegativeZero(condition, x))
    return chosen;
  Value* is_negative =
      b.Or(b.And(condition, HasSignBit(b, x)), b.And(b.Not(condition), HasSignBit(b, y)));
  return NegatedWhere(b, is_negative, b.Op("Abs", {chosen}));
}

Value* SelectV2(NodeContext& node) {
  return Choose(node, node.input(0), node.input(1), node.input(2));
}

// Unlike in SelectV2, a vector condition selects along the first axis.
Value* Select(NodeContext& node) {
  Builder& b = node.builder();
  Value* condition = node.input(0);
  Value* x = b.Refine(node.input(1), node.input(2)->type.shape);
  const bool may_be_rows = !x->has_rank() || x->rank() > 1;
  if (may_be_rows && condition->rank() == 1) condition = b.Unsqueeze(condition, Iota(1, x->rank()));
  return b.Refine(Choose(node, condition, x, node.input(2)), x->type.shape);
}

// Keeps a band around the diagonal, as attention masks do. A negative width keeps that whole side.
Value* MatrixBandPart(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const auto counter = [&](int64_t axis) { return b.Iota(b.Sizes(x, {ResolveAxis(axis, x)})); };
  Value* below_diagonal = b.Sub(b.Unsqueeze(counter(-2), {1}), counter(-1));
  const auto is_beyond = [&](Value* distance, Value* width) {
    return b.And(b.Less(-1, b.Int64(width)), b.Less(b.Int64(width), distance));
  };
  Value* outside = b.Or(is_beyond(below_diagonal, node.input_of_rank(1, 0)),
                        is_beyond(b.Op("Neg", {below_diagonal}), node.input_of_rank(2, 0)));
  return b.Refine(b.Where(outside, 0, x), x->type.shape);
}

// The coordinates of the elements that are not zero, one row each.
Value* Coordinates(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (x->rank() == 0) FailInvalid("its condition can't be a scalar");
  return b.Transpose(b.Op("NonZero", {b.Cast(x, DType::kBool)}), {1, 0});
}

}  // namespace

void RegisterLogic(Registry& registry) {
  registry.Add("Equal", Equal);
  registry.Add("NotEqual", NotEqual);
  registry.Limit({"Equal", "NotEqual"}, "free sizes must broadcast");
  registry.Add("Greater", Direct("Greater"));
  registry.Add("GreaterEqual", Direct("GreaterOrEqual"));
  registry.Add("Less", Direct("Less"));
  registry.Add("LessEqual", Direct("LessOrEqual"));
  registry.Add("LogicalAnd", Direct("And"));
  registry.Add("LogicalOr", Direct("Or"));
  registry.Add("LogicalNot", Direct("Not"));
  registry.Add("IsFinite", IsFinite);
  registry.Add("IsInf", Direct("IsInf"));
  registry.Add("IsNan", Direct("IsNaN"));
  registry.Add({"MatrixBandPart", "BatchMatrixBandPart"}, MatrixBandPart);
  registry.Add("Where", Coordinates);
  registry.Add("Select", Select);
  registry.Add("SelectV2", SelectV2);
}

}  // namespace tf2onnx
