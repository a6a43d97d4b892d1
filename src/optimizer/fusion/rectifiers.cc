#include "optimizer/fusion/rectifiers.h"

#include <algorithm>
#include <cmath>

#include "ir/match.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/algebra/bounds.h"

namespace tf2onnx {
namespace {

Value* LeakyRelu(Builder& b, Value* x, double alpha) {
  return b.Op("LeakyRelu", {x}, {{"alpha", static_cast<float>(alpha)}});
}

// `base`, multiplied and divided by constants.
struct Multiple {
  Value* base;
  Product slopes;

  bool HasOneSlope() const { return slopes.factors.empty() && slopes.divisors.empty(); }
};

std::optional<Multiple> MatchMultiple(Value* value) {
  const auto varies = [](const Value* factor) { return factor->constant() == nullptr; };
  Product product = AsOwnProduct(value);
  if (std::ranges::count_if(product.factors, varies) != 1 ||
      std::ranges::any_of(product.divisors, varies)) {
    return std::nullopt;
  }
  Value* base = *std::ranges::find_if(product.factors, varies);
  product.Take(base);
  return Multiple{base, product};
}

// Builds slopes * x where x is negative, and x elsewhere. No slope may exceed `steepest`.
Value* WithSlopes(Builder& b, Value* x, const Multiple& multiple, WhyNot& why_not,
                  double steepest = kUnbounded) {
  if (multiple.HasOneSlope()) {
    const double slope = multiple.slopes.coefficient;
    if (!std::isnormal(slope)) return why_not("the slope is ", slope);
    if (slope > steepest) return why_not("the slope is ", slope, ", which is above ", steepest);
    return LeakyRelu(b, x, slope);
  }
  Value* slopes = multiple.slopes.ApplyTo(b, b.Scalar(x->dtype(), 1));
  if (slopes->constant() == nullptr) return why_not("the slopes are too large to fold");
  if (!x->has_rank() || slopes->rank() > x->rank() ||
      !SameDims(*Broadcast(x->type.shape, slopes->type.shape), x->dims())) {
    return why_not("the slopes may broadcast the input to a larger shape");
  }
  const std::vector<double> numbers = slopes->constant()->ToDoubles();
  if (numbers.empty()) return nullptr;
  for (const double slope : numbers) {
    if (!std::isfinite(slope) || slope > steepest) return why_not("one of the slopes is ", slope);
  }
  const auto [least, most] = std::ranges::minmax(numbers);
  return least == most ? LeakyRelu(b, x, least) : b.Op("PRelu", {x, slopes});
}

// max(x, slopes * x)
Value* FromMax(Builder& b, const Node& node, WhyNot& why_not) {
  if (node.inputs().size() != 2) return nullptr;
  for (const int side : {0, 1}) {
    const std::optional<Multiple> other = MatchMultiple(node.input(1 - side));
    if (other && other->base == node.input(side))
      return WithSlopes(b, other->base, *other, why_not, 1);
  }
  return nullptr;
}

// where(x > 0, x, slopes * x), or where(x < 0, slopes * x, x)
Value* FromWhere(Builder& b, const Node& node, WhyNot& why_not) {
  const Node* test = node.input(0)->producer();
  const std::optional<ScalarOperand> limit = MatchScalarOperand(test);
  if (!limit || limit->number != 0 ||
      !IsOneOf(test->op, {"Greater", "GreaterOrEqual", "Less", "LessOrEqual"})) {
    return nullptr;
  }
  const int positive = test->op.starts_with("Greater") != limit->number_is_first ? 1 : 2;
  Value* x = limit->variable;
  const std::optional<Multiple> other = MatchMultiple(node.input(3 - positive));
  return other && other->base == x && node.input(positive) == x ? WithSlopes(b, x, *other, why_not)
                                                                : nullptr;
}

bool IsAbsOf(const Value* value, const Value* x) {
  const Node* abs = MadeBy(value, "Abs");
  return abs != nullptr && abs->input(0) == x;
}

// Returns c if `value` is c * min(x, 0).
std::optional<double> ShareOfNegativePart(const Value* value, const Value* x) {
  const Value* negated = Rectified(value);
  if (negated != nullptr && AsCubicIn(negated, x) == Cubic{0, -1}) return -1;
  const std::optional<Bounded> part = MatchBounded(value);
  if (part && part->x == x && part->low == -kUnbounded && part->high == 0) return 1;
  if (const Node* sub = MadeBy(value, "Sub")) {
    if (sub->input(0) == x && IsAbsOf(sub->input(1), x)) return 2;
    if (sub->input(1) == x && IsAbsOf(sub->input(0), x)) return -2;
  }
  return std::nullopt;
}

// max(x, 0) + slopes * min(x, 0), or a * x + (1 - a) * |x|
Value* FromTerms(Builder& b, Value* first, Value* second, double sign, WhyNot& why_not) {
  Value* x = Rectified(first);
  std::optional<Multiple> other = MatchMultiple(second);
  if (!other) return nullptr;
  double& coefficient = other->slopes.coefficient;
  coefficient *= sign;
  if (const auto share = x != nullptr ? ShareOfNegativePart(other->base, x) : std::nullopt) {
    coefficient *= *share;
    return WithSlopes(b, x, *other, why_not);
  }
  const auto linear = MadeBy(other->base, "Abs") ? MatchMultiple(first) : std::nullopt;
  if (!linear || !IsAbsOf(other->base, linear->base)) return nullptr;
  if (!linear->HasOneSlope() || !other->HasOneSlope()) {
    return why_not("the weights of x and |x| are not single numbers");
  }
  const double rising = linear->slopes.coefficient + coefficient;
  if (!IsAbout(rising, 1, first->dtype()))
    return why_not("the slope above 0 is ", rising, ", not 1");
  coefficient = linear->slopes.coefficient - coefficient;
  return WithSlopes(b, linear->base, *other, why_not);
}

}  // namespace

Value* AsLeakyRectifier(Builder& builder, const Node& node, WhyNot& why_not) {
  if (node.op == "Max") return FromMax(builder, node, why_not);
  if (node.op == "Where") return FromWhere(builder, node, why_not);
  if (node.op == "Sub") return FromTerms(builder, node.input(0), node.input(1), -1, why_not);
  if (node.op != "Add") return nullptr;
  Value* fused = FromTerms(builder, node.input(0), node.input(1), 1, why_not);
  return fused != nullptr ? fused : FromTerms(builder, node.input(1), node.input(0), 1, why_not);
}

}  // namespace tf2onnx
