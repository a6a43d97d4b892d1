// Hurwitz's zeta function, and the derivatives of the digamma function, which are multiples of it.
#include <array>
#include <cmath>

#include "handlers/registry.h"
#include "handlers/tensorflow/special/expansions.h"
#include "handlers/tensorflow/special/gamma.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

Value* IsWhole(Builder& b, Value* x) { return b.Equal(b.Op("Floor", {x}), x); }

// Sums ten terms of (q + k)^-x, and the others by the formula of Euler and Maclaurin.
Value* ZetaOfPositive(Builder& b, Value* x, Value* q) {
  constexpr int kSummed = 10;
  constexpr std::array kBernoulli = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                     5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
  const auto weight = [&](int k) { return kBernoulli[k - 1] / std::tgamma(2 * k + 1); };
  Value* end = b.Add(q, kSummed);
  Value* square = b.Mul(end, end);
  Value* series = b.Scalar(x->dtype(), weight(kBernoulli.size()));
  for (int k = kBernoulli.size() - 1; k > 0; --k) {
    Value* growth = b.Div(b.Mul(b.Add(x, 2 * k - 1), b.Add(x, 2 * k)), square);
    series = b.Add(b.Mul(series, growth), weight(k));
  }
  Value* factor = b.Add(b.Op("Reciprocal", {b.Sub(x, 1)}),
                        b.Add(b.Div(0.5, end), b.Mul(b.Div(x, square), series)));
  Value* power = b.Binary("Pow", end, b.Sub(1, x));
  Value* sum = b.Where(b.Equal(power, 0), 0, b.Mul(power, factor));
  Value* exponent = b.Op("Neg", {x});
  for (int k = kSummed - 1; k >= 0; --k) sum = b.Add(sum, b.Binary("Pow", b.Add(q, k), exponent));
  return sum;
}

Value* HurwitzZeta(Builder& b, Value* x, Value* q) {
  Value* is_even = IsWhole(b, b.Mul(x, 0.5));
  // The terms with a negative base are a difference of two more sums.
  const auto reflected = [&](Builder& in) {
    Value* fraction = in.Sub(q, in.Op("Floor", {q}));
    Value* below = in.Sub(ZetaOfPositive(in, x, in.Sub(in.Op("Ceil", {q}), q)),
                          ZetaOfPositive(in, x, in.Sub(1, q)));
    Value* sum = in.Add(ZetaOfPositive(in, x, fraction), NegatedWhere(in, in.Not(is_even), below));
    Value* pole = in.Where(is_even, in.Scalar(x->dtype(), kInfinity), kNaN);
    return in.Where(IsWhole(in, q), pole, in.Where(IsWhole(in, x), sum, kNaN));
  };
  Value* y = WhereRare(b, b.Binary("LessOrEqual", q, 0), reflected, ZetaOfPositive(b, x, q));
  return b.Where(b.Equal(x, 1), kInfinity, b.Where(b.Less(x, 1), kNaN, y));
}

Value* Zeta(NodeContext& node) {
  Builder& b = node.builder();
  return b.Cast(HurwitzZeta(b, Float64Argument(node, 0), Float64Argument(node, 1)),
                node.output_dtype());
}

Value* Polygamma(NodeContext& node) {
  Builder& b = node.builder();
  Value* order = Float64Argument(node, 0);
  Value* x = Float64Argument(node, 1);
  Value* next = b.Add(order, 1);
  Value* size = b.Mul(b.Op("Exp", {LogGammaOfPositive(b, next)}), HurwitzZeta(b, next, x));
  const auto digamma = [&](Builder& in) {
    Value* y = node.With({}, in).LowerAs(Dialect::kTensorFlow, "Digamma", {x})[0];
    return in.Where(in.Equal(x, 0), kNaN, y);
  };
  Value* y = WhereRare(b, b.Equal(order, 0), digamma,
                       NegatedWhere(b, b.Not(IsWhole(b, b.Mul(next, 0.5))), size));
  return b.Cast(b.Where(IsWhole(b, order), y, kNaN), node.output_dtype());
}

}  // namespace

void RegisterZeta(Registry& registry) {
  registry.Add("Zeta", Zeta);
  registry.Add("Polygamma", Polygamma);
}

}  // namespace tf2onnx
