#include "optimizer/fusion/rectifiers.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/match.h"
#include "optimizer/algebra/algebra.h"

namespace tf2onnx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value* LeakyRelu(Builder& b, Value* x, double alpha) {
  return b.Op("LeakyRelu", {x}, {{"alpha", static_cast<float>(alpha)}});
}

// One value, times and over constants.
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

// The slopes times x where x is negative, and x elsewhere. No slope may exceed `steepest`.
Value* WithSlopes(Builder& b, Value* x, const Multiple& multiple, double steepest = kInfinity) {
  if (multiple.HasOneSlope()) {
    const double slope = multiple.slopes.coefficient;
    return std::isnormal(slope) && slope <= steepest ? LeakyRelu(b, x, slope) : nullptr;
  }
  Value* slopes = multiple.slopes.ApplyTo(b, b.Scalar(x->dtype(), 1));
  if (slopes->constant() == nullptr || !x->has_rank() || slopes->rank() > x->rank() ||
      !SameDims(*Broadcast(x->type.shape, slopes->type.shape), x->dims())) {
    return nullptr;
  }
  const std::vector<double> numbers = slopes->constant()->ToDoubles();
  const auto is_allowed = [&](double slope) { return std::isfinite(slope) && slope <= steepest; };
  if (numbers.empty() || !std::ranges::all_of(numbers, is_allowed)) return nullptr;
  const auto [least, most] = std::ranges::minmax(numbers);
  return least == most ? LeakyRelu(b, x, least) : b.Op("PRelu", {x, slopes});
}

// max(x, slopes * x)
Value* FromMax(Builder& b, const Node& node) {
  if (node.inputs().size() != 2) return nullptr;
  for (const int side : {0, 1}) {
    const std::optional<Multiple> other = MatchMultiple(node.input(1 - side));
    if (other && other->base == node.input(side)) return WithSlopes(b, other->base, *other, 1);
  }
  return nullptr;
}

// where(x > 0, x, slopes * x), or where(x < 0, slopes * x, x)
Value* FromWhere(Builder& b, const Node& node) {
  const Node* test = node.input(0)->producer();
  const std::optional<ScalarOperand> limit = MatchScalarOperand(test);
  if (!limit || limit->number != 0 ||
      !IsOneOf(test->op, {"Greater", "GreaterOrEqual", "Less", "LessOrEqual"})) {
    return nullptr;
  }
  const int positive = test->op.starts_with("Greater") != limit->number_is_first ? 1 : 2;
  Value* x = limit->variable;
  const std::optional<Multiple> other = MatchMultiple(node.input(3 - positive));
  return other && other->base == x && node.input(positive) == x ? WithSlopes(b, x, *other)
                                                                : nullptr;
}

bool IsAbsOf(const Value* value, const Value* x) {
  const Node* abs = MadeBy(value, "Abs");
  return abs != nullptr && abs->input(0) == x;
}

// The number by which `value` is a multiple of min(x, 0).
std::optional<double> ShareOfNegativePart(const Value* value, const Value* x) {
  const Value* negated = Rectified(value);
  if (negated != nullptr && AsCubicIn(negated, x) == Cubic{0, -1}) return -1;
  const std::optional<Bounded> part = MatchBounded(value);
  if (part && part->x == x && part->low == -kInfinity && part->high == 0) return 1;
  if (const Node* sub = MadeBy(value, "Sub")) {
    if (sub->input(0) == x && IsAbsOf(sub->input(1), x)) return 2;
    if (sub->input(1) == x && IsAbsOf(sub->input(0), x)) return -2;
  }
  return std::nullopt;
}

// max(x, 0) + slopes * min(x, 0), or a * x + (1 - a) * |x|
Value* FromTerms(Builder& b, Value* first, Value* second, double sign) {
  Value* x = Rectified(first);
  std::optional<Multiple> other = MatchMultiple(second);
  if (!other) return nullptr;
  double& coefficient = other->slopes.coefficient;
  coefficient *= sign;
  if (const auto share = x != nullptr ? ShareOfNegativePart(other->base, x) : std::nullopt) {
    coefficient *= *share;
    return WithSlopes(b, x, *other);
  }
  const auto linear = MadeBy(other->base, "Abs") ? MatchMultiple(first) : std::nullopt;
  if (!linear || !linear->HasOneSlope() || !other->HasOneSlope() ||
      !IsAbsOf(other->base, linear->base) ||
      !IsAbout(linear->slopes.coefficient + coefficient, 1, first->dtype())) {
    return nullptr;
  }
  coefficient = linear->slopes.coefficient - coefficient;
  return WithSlopes(b, linear->base, *other);
}

}  // namespace

std::optional<Bounded> MatchBounded(const Value* value) {
  const Node* node = value->producer();
  if (node == nullptr) return std::nullopt;
  if (node->op == "Relu") return Bounded{node->input(0), 0, kInfinity};
  if (node->op == "Clip") {
    const std::optional<double> low = ConstantScalar(node->optional_input(1));
    const std::optional<double> high = ConstantScalar(node->optional_input(2));
    if (low && high && *low <= *high) return Bounded{node->input(0), *low, *high};
  }
  const auto limit = IsOneOf(node->op, {"Max", "Min"}) ? MatchScalarOperand(node) : std::nullopt;
  if (!limit || std::isnan(limit->number)) return std::nullopt;
  return node->op == "Max" ? Bounded{limit->variable, limit->number, kInfinity}
                           : Bounded{limit->variable, -kInfinity, limit->number};
}

Value* Rectified(const Value* value) {
  const std::optional<Bounded> bounded = MatchBounded(value);
  return bounded && bounded->low == 0 && bounded->high == kInfinity ? bounded->x : nullptr;
}

Value* AsLeakyRectifier(Builder& builder, const Node& node) {
  if (node.op == "Max") return FromMax(builder, node);
  if (node.op == "Where") return FromWhere(builder, node);
  if (node.op == "Sub") return FromTerms(builder, node.input(0), node.input(1), -1);
  if (node.op != "Add") return nullptr;
  Value* fused = FromTerms(builder, node.input(0), node.input(1), 1);
  return fused != nullptr ? fused : FromTerms(builder, node.input(1), node.input(0), 1);
}

}  // namespace tf2onnx
