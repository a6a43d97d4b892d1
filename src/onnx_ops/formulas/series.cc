
#include <cmath>
#include <numbers>
#include <utility>

#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// For a >= 0, erfc(a) is exp(-a^2) / (a + 1/2) times a factor that is smooth in a / (a + kMiddle).
constexpr double kMiddle = 3.75;
// From here on erfc is subnormal, even in float64.
constexpr double kLast = 26.5;
constexpr double kLastShare = kLast / (kLast + kMiddle);

double ErfcFactor(double position) {
  const double share = (position + 1) / 2 * kLastShare;
  const double a = kMiddle * share / (1 - share);
  const double square = a * a;
  const double lost_in_square = std::fma(a, a, -square);
  return std::erfc(a) * std::exp(square) * (1 + lost_in_square) * (a + 0.5);
}

}  // namespace

std::vector<double> ChebyshevSeries(const std::function<double(double)>& function, int terms) {
  std::vector<double> series(terms);
  for (int i = 0; i < terms; ++i) {
    const double angle = std::numbers::pi * (i + 0.5) / terms;
    const double weight = function(std::cos(angle)) / terms;
    for (int k = 0; k < terms; ++k) series[k] += (k == 0 ? 1 : 2) * weight * std::cos(k * angle);
  }
  return series;
}

// Clenshaw's recurrence.
Value* ChebyshevSum(Builder& b, Value* x, const std::vector<double>& series) {
  Value* twice = b.Add(x, x);
  Value* sum = b.Scalar(x->dtype(), series.back());
  Value* previous = b.Scalar(x->dtype(), 0);
  for (int64_t k = std::ssize(series) - 2; k >= 0; --k) {
    Value* next = b.Add(b.Mul(k > 0 ? twice : x, sum), b.Sub(series[k], previous));
    previous = std::exchange(sum, next);
  }
  return sum;
}

Value* PreciseErfc(Builder& b, Value* x) {
  Value* wide = InWorkingPrecision(b, x);
  Value* a = b.Op("Abs", {wide});
  // In this form, an infinite input maps to a finite position.
  Value* position = b.Sub(2 / kLastShare - 1, b.Div(2 * kMiddle / kLastShare, b.Add(a, kMiddle)));
  const int terms = x->dtype() == DType::kFloat64 ? 22 : 10;
  Value* factor = ChebyshevSum(b, position, ChebyshevSeries(ErfcFactor, terms));
  Value* bell = b.Op("Exp", {b.Op("Neg", {b.Mul(a, a)})});
  Value* tail = b.Mul(bell, b.Div(factor, b.Add(a, 0.5)));
  return b.Cast(b.Where(b.Less(wide, 0), b.Sub(2, tail), tail), x->dtype());
}

}  // namespace tf2onnx
