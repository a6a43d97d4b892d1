#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/match.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/algebra.h"
#include "optimizer/passes.h"

namespace tf2onnx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Bounded {
  Value* x;
  double low;
  double high;
};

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

// The x of max(x, 0), or null.
Value* Rectified(const Value* value) {
  const std::optional<Bounded> bounded = MatchBounded(value);
  return bounded && bounded->low == 0 && bounded->high == kInfinity ? bounded->x : nullptr;
}

Value* AsClip(Builder& b, const Node& node) {
  const std::optional<Bounded> outer = MatchBounded(node.output());
  if (!outer) return nullptr;
  const auto inner = outer->x->uses().size() == 1 ? MatchBounded(outer->x) : std::nullopt;
  if (!inner) {
    return node.op != "Relu" && Rectified(node.output()) ? b.Op("Relu", {outer->x}) : nullptr;
  }
  const double low = std::max(inner->low, outer->low);
  const double high = std::min(inner->high, outer->high);
  return low <= high && std::isfinite(high - low) ? b.Clip(inner->x, low, high) : nullptr;
}

// The same as coefficient * gate, if that is a HardSigmoid.
Value* AsHardSigmoid(Builder& b, double coefficient, const Value* gate) {
  const std::optional<Bounded> bounded = MatchBounded(gate);
  if (!bounded || bounded->low != 0 || !IsAbout(coefficient * bounded->high, 1, gate->dtype()) ||
      bounded->x->uses().size() != 1) {
    return nullptr;
  }
  Value* x = BelowScalarArithmetic(bounded->x);
  const std::optional<Cubic> line = AsCubicIn(bounded->x, x);
  if (!line || !IsAbout((*line)[0] / bounded->high, 0.5, x->dtype())) return nullptr;
  const auto alpha = static_cast<float>((*line)[1] / bounded->high);
  if (!std::isnormal(alpha)) return nullptr;
  return b.Raw("HardSigmoid", {x}, {{"alpha", alpha}, {"beta", 0.5F}}, {x->type})->output();
}

// Also where the HardSigmoid gates something, as in a hard swish.
Value* WithHardSigmoid(Builder& b, const Node& node) {
  if (node.op == "Clip") return AsHardSigmoid(b, 1, node.output());
  if (!IsOneOf(node.op, {"Mul", "Div"})) return nullptr;
  const Product product = AsProduct(node.output());
  for (const Value* factor : product.factors) {
    Value* gate = AsHardSigmoid(b, product.coefficient, factor);
    if (gate == nullptr) continue;
    Product rest = {1, product.factors, product.divisors};
    rest.Take(factor);
    return rest.ApplyTo(b, gate);
  }
  return nullptr;
}

Value* AsHardSwish(Builder& b, const Node& node) {
  if (node.op != "Mul") return nullptr;
  for (const int side : {0, 1}) {
    Value* x = node.input(side);
    const Node* gate = MadeOnlyForOneUserBy(node.input(1 - side), "HardSigmoid");
    if (gate != nullptr && gate->input(0) == x &&
        IsAbout(gate->attributes.Get<float>("alpha"), 1.0 / 6, x->dtype())) {
      return b.Raw("HardSwish", {x}, {}, {x->type})->output();
    }
  }
  return nullptr;
}

Value* LeakyRelu(Builder& b, Value* x, double alpha) {
  return b.Op("LeakyRelu", {x}, {{"alpha", static_cast<float>(alpha)}});
}

// The number by which `value` is a multiple of x.
std::optional<double> SlopeOf(const Value* value, const Value* x) {
  const std::optional<Cubic> line = AsCubicIn(value, x);
  if (!line || *line != Cubic{0, (*line)[1]} || !std::isnormal((*line)[1])) return std::nullopt;
  return (*line)[1];
}

// max(x, slope * x)
Value* LeakyReluFromMax(Builder& b, const Node& node) {
  if (node.op != "Max" || node.inputs().size() != 2) return nullptr;
  for (const int side : {0, 1}) {
    const std::optional<double> slope = SlopeOf(node.input(1 - side), node.input(side));
    if (slope && *slope > 0 && *slope < 1) return LeakyRelu(b, node.input(side), *slope);
  }
  return nullptr;
}

// where(x > 0, x, slope * x), or where(x < 0, slope * x, x)
Value* LeakyReluFromWhere(Builder& b, const Node& node) {
  const Node* test = node.op == "Where" ? node.input(0)->producer() : nullptr;
  const std::optional<ScalarOperand> limit = MatchScalarOperand(test);
  if (!limit || limit->number != 0 ||
      !IsOneOf(test->op, {"Greater", "GreaterOrEqual", "Less", "LessOrEqual"})) {
    return nullptr;
  }
  const int positive = test->op.starts_with("Greater") != limit->number_is_first ? 1 : 2;
  Value* x = limit->variable;
  const std::optional<double> slope = SlopeOf(node.input(3 - positive), x);
  return slope && node.input(positive) == x ? LeakyRelu(b, x, *slope) : nullptr;
}

// 1 if `value` is min(x, 0), and -1 if it is max(-x, 0).
std::optional<double> SignOfNegativePart(const Value* value, const Value* x) {
  const Value* negated = Rectified(value);
  if (negated != nullptr && SlopeOf(negated, x) == -1) return -1;
  const std::optional<Bounded> part = MatchBounded(value);
  if (part && part->x == x && part->low == -kInfinity && part->high == 0) return 1;
  return std::nullopt;
}

// `slopes` times x where x is negative, and x elsewhere. ONNX Runtime's PRelu would turn an
// infinity into NaN.
Value* WithSlopes(Builder& b, Value* x, Value* slopes) {
  if (slopes->constant() == nullptr || !x->has_rank() || slopes->rank() > x->rank() ||
      !SameDims(*Broadcast(x->type.shape, slopes->type.shape), x->dims())) {
    return nullptr;
  }
  const std::vector<double> numbers = slopes->constant()->ToDoubles();
  if (numbers.empty() || !std::ranges::all_of(numbers, [](double n) { return std::isfinite(n); })) {
    return nullptr;
  }
  const auto [least, most] = std::ranges::minmax(numbers);
  if (least == most) return LeakyRelu(b, x, least);
  if (least > 0 && most <= 1) return b.Max(x, b.Mul(x, slopes));
  return b.Add(b.Op("Relu", {x}), b.Mul(b.Min(x, 0), slopes));
}

// max(x, 0) + slopes * min(x, 0)
Value* RectifierFromSum(Builder& b, const Node& node) {
  if (!IsOneOf(node.op, {"Add", "Sub"})) return nullptr;
  for (const int side : {0, 1}) {
    Value* x = side == 0 || node.op == "Add" ? Rectified(node.input(side)) : nullptr;
    if (x == nullptr) continue;
    Product slopes = AsOwnProduct(node.input(1 - side));
    const auto part = std::ranges::find_if(
        slopes.factors, [&](const Value* factor) { return factor->constant() == nullptr; });
    const auto sign = part != slopes.factors.end() ? SignOfNegativePart(*part, x) : std::nullopt;
    if (!sign) continue;
    slopes.factors.erase(part);
    slopes.coefficient *= node.op == "Sub" ? -*sign : *sign;
    if (slopes.factors.empty() && slopes.divisors.empty() && std::isnormal(slopes.coefficient)) {
      return LeakyRelu(b, x, slopes.coefficient);
    }
    return WithSlopes(b, x, slopes.ApplyTo(b, b.Scalar(x->dtype(), 1)));
  }
  return nullptr;
}

bool Rewrite(Graph& graph, std::initializer_list<Value* (*)(Builder&, const Node&)> rules) {
  return RewriteNodes(graph, [&](Builder& b, Node& node) {
    if (node.output_count() != 1 || !IsFusedType(node.output())) return Values{};
    for (const auto rule : rules) {
      if (Value* fused = rule(b, node)) return Values{fused};
    }
    return Values{};
  });
}

}  // namespace

bool FuseActivations(Graph& graph, int opset) {
  const bool clipped = Rewrite(graph, {AsClip});
  const bool fused =
      Rewrite(graph, {WithHardSigmoid, LeakyReluFromMax, LeakyReluFromWhere, RectifierFromSum});
  if (fused && opset >= 14) Rewrite(graph, {AsHardSwish});
  return clipped || fused;
}

}  // namespace tf2onnx
