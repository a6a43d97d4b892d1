// Functions that ONNX lacks, from series and from the functions that it has.
#include <cmath>
#include <numbers>

#include "handlers/registry.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

using std::numbers::pi;

Value* Atan2(NodeContext& node) {
  Builder& b = node.builder();
  Value* y = InWorkingPrecision(b, node.input(0));
  Value* x = InWorkingPrecision(b, node.input(1));
  Value* rise = b.Op("Abs", {y});
  Value* run = b.Op("Abs", {x});
  // Two zeros count as a slope of 0, and two infinities as one of 1.
  Value* slope = b.Where(b.Equal(rise, run), b.Op("Sign", {rise}), b.Div(rise, run));
  Value* acute = b.Op("Atan", {slope});
  Value* upper = b.Where(HasSignBit(b, x), b.Sub(pi, acute), acute);
  return b.Cast(NegatedWhere(b, HasSignBit(b, y), upper), node.output_dtype());
}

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

Value* LogGammaOfPositive(Builder& b, Value* z) {
  const RaisedArgument w(b, z);
  Value* series = Polynomial(
      b, b.Mul(w.inverse, w.inverse),
      {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156});
  Value* leading = b.Mul(b.Sub(w.value, 0.5), b.Sub(b.Op("Log", {w.value}), 1));
  Value* stirling = b.Add(leading, b.Add(b.Mul(series, w.inverse), (std::log(2 * pi) - 1) / 2));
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

// With w = -log(4 p (1 - p)), the normal quantile is (2 p - 1) sqrt(w + 4) times a factor that is
// smooth in log(w + 4). One Chebyshev series for it reaches the smallest normal float64.
constexpr double kTailShift = 4;
constexpr double kLargestTail = 710;

double TailSpan() { return std::log1p(kLargestTail / kTailShift); }

// The factor, with `position` going from -1 at the median to 1 at the largest w.
double QuantileFactor(double position) {
  const double w = kTailShift * std::expm1((position + 1) / 2 * TailSpan());
  const double central = std::sqrt(-std::expm1(-w));
  const double tails = std::exp(-w) / (1 + central);
  double root = 0;
  for (int bit = 4; bit > -80; --bit) {
    const double next = root + std::ldexp(1, bit);
    if (central < tails ? std::erf(next) < central : std::erfc(next) > tails) root = next;
  }
  return std::numbers::sqrt2 * root / central / std::sqrt(w + kTailShift);
}

Value* NormalQuantile(Builder& b, Value* p) {
  Value* shifted = b.Sub(kTailShift, b.Op("Log", {b.Mul(b.Mul(p, 4), b.Sub(1, p))}));
  // The limit keeps the factor finite where the quantile is infinite.
  Value* logarithm = b.Op("Log", {b.Div(b.Min(shifted, kLargestTail + 40), kTailShift)});
  Value* position = b.Sub(b.Mul(logarithm, 2 / TailSpan()), 1);
  const int terms = p->dtype() == DType::kFloat64 ? 64 : 28;
  Value* factor = ChebyshevSum(b, position, ChebyshevSeries(QuantileFactor, terms));
  return b.Mul(b.Mul(b.Sub(b.Add(p, p), 1), b.Op("Sqrt", {shifted})), factor);
}

Value* Ndtri(NodeContext& node) {
  Builder& b = node.builder();
  return b.Cast(NormalQuantile(b, InWorkingPrecision(b, node.input(0))), node.output_dtype());
}

// Goes through the normal quantile as TensorFlow does, and so rounds alike near 0 and 1.
Value* Erfinv(NodeContext& node) {
  Builder& b = node.builder();
  Value* p = b.Add(b.Mul(InWorkingPrecision(b, node.input(0)), 0.5), 0.5);
  return b.Cast(b.Div(NormalQuantile(b, p), std::numbers::sqrt2), node.output_dtype());
}

}  // namespace

void RegisterSpecialFunctions(Registry& registry) {
  registry.Add("Atan2", Atan2);
  registry.Add("Lgamma", Lgamma);
  registry.Add("Digamma", Digamma);
  registry.Add("Erfinv", Erfinv);
  registry.Add("Ndtri", Ndtri);
}

}  // namespace tf2onnx
