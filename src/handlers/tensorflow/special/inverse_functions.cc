// Inverse functions that ONNX lacks: the angle of a point, and the quantiles of the normal
// distribution.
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

void RegisterInverseFunctions(Registry& registry) {
  registry.Add("Atan2", Atan2);
  registry.Add("Erfinv", Erfinv);
  registry.Add("Ndtri", Ndtri);
}

}  // namespace tf2onnx
