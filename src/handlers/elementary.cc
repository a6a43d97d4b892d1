#include "handlers/elementary.h"

namespace tf2onnx {
namespace {

// Near 0, 1 + x loses most digits of x, and a short series does not. Farther out the plain form is
// accurate to a few parts in a million, or in a million million for float64.
Value* WithSeriesNearZero(Builder& b, Value* x, Value* plain, double second, double third) {
  const double near = x->dtype() == DType::kFloat64 ? 1e-4 : 2e-2;
  Value* series = b.Mul(x, Polynomial(b, x, {1, second, third}));
  return b.Where(b.Less(b.Op("Abs", {x}), near), series, plain);
}

}  // namespace

Value* InWorkingPrecision(Builder& b, Value* x) {
  return IsFloat(x->dtype()) && SizeOf(x->dtype()) == 2 ? b.Cast(x, DType::kFloat32) : x;
}

Value* LogOfOnePlus(Builder& b, Value* x) {
  Value* wide = InWorkingPrecision(b, x);
  Value* plain = b.Op("Log", {b.Add(wide, 1)});
  return b.Cast(WithSeriesNearZero(b, wide, plain, -1.0 / 2, 1.0 / 3), x->dtype());
}

Value* ExpMinusOne(Builder& b, Value* x) {
  Value* wide = InWorkingPrecision(b, x);
  Value* plain = b.Sub(b.Op("Exp", {wide}), 1);
  return b.Cast(WithSeriesNearZero(b, wide, plain, 1.0 / 2, 1.0 / 6), x->dtype());
}

Value* Polynomial(Builder& b, Value* x, const std::vector<double>& coefficients) {
  Value* sum = b.Scalar(x->dtype(), coefficients.back());
  for (int64_t i = std::ssize(coefficients) - 2; i >= 0; --i) {
    sum = b.Add(b.Mul(x, sum), coefficients[i]);
  }
  return sum;
}

Value* HasSignBit(Builder& b, Value* x) { return b.Less(b.Add(x, b.Op("Reciprocal", {x})), 0); }

Value* NegatedWhere(Builder& b, Value* condition, Value* x) {
  return b.Mul(x, b.Where(condition, b.Scalar(x->dtype(), -1), 1));
}

}  // namespace tf2onnx
