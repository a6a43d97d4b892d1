// The exponential integral, and the integrals of Dawson, Spence and Fresnel, in float64.
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>

#include "handlers/registry.h"
#include "handlers/tensorflow/special/expansions.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

using std::numbers::pi;

// Dawson's and the exponential integral both come from the sum of s^k / (k! (k + shift)), over the
// k for which that is finite. Its power series is used up to the first bound. From the second on,
// the asymptotic series is exact.
constexpr double kSummedUpTo = 8;
constexpr double kAsymptoticBeyond = 40;

double GrowingCoefficient(int k, double shift) {
  return k + shift == 0 ? 0 : 1 / (std::tgamma(k + 1) * (k + shift));
}

// That sum times s exp(-s), which tends to 1. Without a shift, it includes the logarithm of Ei.
double FlattenedGrowth(double s, double shift) {
  double sum = 0;
  double term = 1;
  if (s > kAsymptoticBeyond) {
    for (int k = 1; k < kAsymptoticBeyond; ++k) {
      sum += term;
      term *= (k - shift) / s;
    }
    return sum;
  }
  sum = shift == 0 ? std::numbers::egamma + std::log(s) : 1 / shift;
  for (int k = 1; k < 4 * kAsymptoticBeyond; ++k) {
    term *= s / k;
    sum += term / (k + shift);
  }
  return sum * s * std::exp(-s);
}

Value* NearGrowth(const Expansions& expand, Value* s, double shift) {
  return expand.PowerSeries(s, kSummedUpTo, [&](int k) { return GrowingCoefficient(k, shift); });
}

Value* FarGrowth(Builder& b, const Expansions& expand, Value* s, double shift) {
  const auto flattened = [&](double inverse) { return FlattenedGrowth(1 / inverse, shift); };
  Value* inverse = b.Op("Reciprocal", {s});
  return b.Where(b.Less(s, kAsymptoticBeyond),
                 expand.Fitted(inverse, 1 / kAsymptoticBeyond, 1 / kSummedUpTo, flattened),
                 expand.Fitted(inverse, 0, 1 / kAsymptoticBeyond, flattened));
}

Value* Dawson(Builder& b, const Expansions& expand, Value* x) {
  Value* s = b.Mul(x, x);
  Value* near = b.Mul(b.Div(x, b.Op("Exp", {s})), NearGrowth(expand, s, 0.5));
  Value* far = b.Div(FarGrowth(b, expand, s, 0.5), x);
  return b.Mul(b.Where(b.Less(s, kSummedUpTo), near, far), 0.5);
}

Value* ExponentialIntegral(Builder& b, const Expansions& expand, Value* x) {
  Value* near = b.Add(b.Add(b.Op("Log", {x}), std::numbers::egamma), NearGrowth(expand, x, 0));
  Value* far = b.Mul(b.Div(b.Op("Exp", {x}), x), FarGrowth(b, expand, x, 0));
  return b.Where(b.Less(x, kSummedUpTo), near, far);
}

// The dilogarithm of 1 - x. Its symmetries in 1 / x and 1 - x bring the argument below 1/2.
Value* Spence(Builder& b, const Expansions& expand, Value* x) {
  const auto over_argument = [](double t) {
    double sum = 0;
    for (int k = 60; k > 0; --k) sum = sum * t + 1.0 / (k * k);
    return sum;
  };
  Value* is_inverted = b.Less(1, x);
  Value* y = b.Where(is_inverted, b.Op("Reciprocal", {x}), x);
  Value* rest = b.Where(is_inverted, b.Div(b.Sub(x, 1), x), b.Sub(1, x));
  Value* is_mirrored = b.Less(y, 0.5);
  Value* t = b.Where(is_mirrored, y, rest);
  Value* sum = b.Mul(t, expand.Fitted(t, 0, 0.5, over_argument));
  Value* logarithm = b.Op("Log", {y});
  Value* product = b.Where(b.Equal(x, 0), 0, b.Mul(logarithm, b.Op("Log", {rest})));
  sum = b.Where(is_mirrored, b.Sub(b.Sub(pi * pi / 6, product), sum), sum);
  return b.Where(is_inverted, b.Sub(b.Mul(b.Mul(logarithm, logarithm), -0.5), sum), sum);
}

// The integral of cos(pi x^2 / 2), or with a lag of one quarter turn that of the sine.
Value* Fresnel(Builder& b, const Expansions& expand, Value* x, int lag) {
  constexpr double kReach = 4;
  // From here on, TensorFlow gives the limit.
  constexpr double kLast = 36974;
  Value* size = b.Op("Abs", {x});
  Value* angle = b.Mul(b.Mul(x, x), pi / 2);
  Value* series = expand.PowerSeries(b.Mul(angle, angle), kReach * kReach, [&](int k) {
    return std::pow(-1, k) / (std::tgamma(2 * k + lag + 1) * (4 * k + 2 * lag + 1));
  });
  Value* near = b.Mul(lag == 0 ? size : b.Mul(size, angle), series);
  // The integral from x on. An eighth of a turn moves from the wave to the amplitude, so that
  // neither of its parts is near 0.
  const auto amplitude = [&](double inverse) {
    return std::polar(1 / pi, pi / 4) * GammaMean(1, {0, inverse}, -0.5);
  };
  Value* inverse = b.Op("Reciprocal", {angle});
  Value* real =
      expand.Fitted(inverse, 0, 1 / kReach, [&](double u) { return amplitude(u).real(); });
  Value* imag =
      expand.Fitted(inverse, 0, 1 / kReach, [&](double u) { return amplitude(u).imag(); });
  Value* phase = b.Add(angle, (1 - 2 * lag) * pi / 4);
  Value* wave = b.Sub(b.Mul(real, b.Op("Cos", {phase})), b.Mul(imag, b.Op("Sin", {phase})));
  Value* far = b.Where(b.Less(kLast, size), 0.5, b.Sub(0.5, b.Div(wave, size)));
  return NegatedWhere(b, b.Less(x, 0), b.Where(b.Less(angle, kReach), near, far));
}

}  // namespace

void RegisterNamedIntegrals(Registry& registry) {
  const auto add = [&](const char* op, Value* (*function)(Builder&, const Expansions&, Value*)) {
    registry.Add(op, [function](NodeContext& node) {
      Builder& b = node.builder();
      const DType dtype = node.output_dtype();
      return b.Cast(function(b, Expansions(b, dtype), Float64Argument(node, 0)), dtype);
    });
  };
  add("Dawsn", Dawson);
  add("Expint", ExponentialIntegral);
  add("Spence", Spence);
  add("FresnelCos", [](Builder& b, const Expansions& e, Value* x) { return Fresnel(b, e, x, 0); });
  add("FresnelSin", [](Builder& b, const Expansions& e, Value* x) { return Fresnel(b, e, x, 1); });
}

}  // namespace tf2onnx
