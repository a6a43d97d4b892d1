#include "handlers/tensorflow/special/gamma.h"

#include <cmath>
#include <numbers>

#include "handlers/registry.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

using std::numbers::pi;

// From here on, seven terms of the asymptotic series give all the digits of a float64.
constexpr int kAsymptoticFrom = 10;

// Adds 10 to an argument below 10. The factors undo that, by gamma(z + 1) = z gamma(z).
struct RaisedArgument {
  RaisedArgument(Builder& b, Value* z)
      : is_raised(b.Less(z, kAsymptoticFrom)),
        value(b.Where(is_raised, b.Add(z, kAsymptoticFrom), z)),
        inverse(b.Op("Reciprocal", {value})),
        factors{b.Mul(z, b.Add(z, kAsymptoticFrom - 1))} {
    for (int i = 1; i < kAsymptoticFrom / 2; ++i) {
      factors.push_back(b.Add(factors[0], i * (kAsymptoticFrom - 1 - i)));
    }
  }

  Value* is_raised;
  Value* value;
  Value* inverse;
  // The steps in pairs: (z + i) (z + 9 - i).
  Values factors;
};

Value* StirlingFormula(Builder& b, Value* z) {
  return b.Add(b.Mul(b.Sub(z, 0.5), b.Sub(b.Op("Log", {z}), 1)), (std::log(2 * pi) - 1) / 2);
}

Value* StirlingSeries(Builder& b, Value* inverse) {
  Value* series = Polynomial(
      b, b.Mul(inverse, inverse),
      {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156});
  return b.Mul(series, inverse);
}

// x minus the nearest integer. This is exact, while reducing pi * x inside Sin would not be.
Value* OffsetFromNearestInteger(Builder& b, Value* x) {
  Value* below = b.Op("Floor", {x});
  return b.Sub(x, b.Where(b.Less(0.5, b.Sub(x, below)), b.Add(below, 1), below));
}

Value* SinPi(Builder& b, Value* x) { return b.Op("Sin", {b.Mul(x, pi)}); }

// Both gamma functions work in float64, as their terms cancel near the roots.
Value* Lgamma(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = b.Cast(node.input(0), DType::kFloat64);
  Value* z = b.Op("Abs", {x});
  Value* y = LogGammaOfPositive(b, z);
  Value* sine = b.Op("Abs", {SinPi(b, OffsetFromNearestInteger(b, z))});
  Value* reflected = b.Sub(b.Sub(std::log(pi), b.Op("Log", {sine})), b.Add(b.Op("Log", {z}), y));
  y = b.Where(b.Equal(z, kInfinity), z, b.Where(b.Less(x, 0), reflected, y));
  return b.Cast(y, node.output_dtype());
}

Value* Digamma(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = b.Cast(node.input(0), DType::kFloat64);
  Value* is_positive = b.Less(0, x);
  Value* y = DigammaOfPositive(b, b.Where(is_positive, x, b.Sub(1, x)));
  Value* offset = OffsetFromNearestInteger(b, x);
  Value* cotangent = b.Div(SinPi(b, b.Sub(0.5, b.Op("Abs", {offset}))), SinPi(b, offset));
  Value* reflected = b.Where(b.Equal(offset, 0), kNaN, b.Sub(y, b.Mul(cotangent, pi)));
  y = b.Where(b.Equal(x, 0), -kInfinity, b.Where(is_positive, y, reflected));
  return b.Cast(y, node.output_dtype());
}

}  // namespace

Value* LogGammaOfPositive(Builder& b, Value* z) {
  const RaisedArgument w(b, z);
  Value* stirling = b.Add(StirlingFormula(b, w.value), StirlingSeries(b, w.inverse));
  Value* product = w.factors[0];
  for (size_t i = 1; i < w.factors.size(); ++i) product = b.Mul(product, w.factors[i]);
  Value* y = b.Sub(stirling, b.Op("Log", {b.Where(w.is_raised, product, 1)}));
  return b.Where(b.Or(b.Equal(z, 1), b.Equal(z, 2)), 0, y);
}

Value* DigammaOfPositive(Builder& b, Value* z) {
  const RaisedArgument w(b, z);
  Value* series = Polynomial(
      b, b.Mul(w.inverse, w.inverse),
      {0, 1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12});
  Value* asymptote = b.Sub(b.Op("Log", {w.value}), b.Add(b.Mul(w.inverse, 0.5), series));
  Value* sum = b.Op("Reciprocal", {w.factors[0]});
  for (size_t i = 1; i < w.factors.size(); ++i)
    sum = b.Add(sum, b.Op("Reciprocal", {w.factors[i]}));
  Value* steps = b.Mul(sum, b.Add(z, b.Add(z, kAsymptoticFrom - 1)));
  return b.Sub(asymptote, b.Where(w.is_raised, steps, 0));
}

Value* StirlingRemainder(Builder& b, Value* z) {
  return b.Where(b.Less(z, kAsymptoticFrom), b.Sub(LogGammaOfPositive(b, z), StirlingFormula(b, z)),
                 StirlingSeries(b, b.Op("Reciprocal", {z})));
}

void RegisterGamma(Registry& registry) {
  registry.Add("Lgamma", Lgamma);
  registry.Add("Digamma", Digamma);
}

}  // namespace tf2onnx
