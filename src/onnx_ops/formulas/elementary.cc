#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {

Value* InWorkingPrecision(Builder& b, Value* x) {
  return IsFloat(x->dtype()) && SizeOf(x->dtype()) == 2 ? b.Cast(x, DType::kFloat32) : x;
}

// What rounding 1 + x added is taken back, at the slope that the logarithm has there.
Value* LogOfOnePlus(Builder& b, Value* x) {
  Value* wide = InWorkingPrecision(b, x);
  Value* sum = b.Add(wide, 1);
  Value* plain = b.Op("Log", {sum});
  Value* corrected = b.Sub(plain, b.Div(b.Sub(b.Sub(sum, 1), wide), sum));
  return b.Cast(b.Where(b.Less(b.Op("Abs", {wide}), 0.5), corrected, plain), x->dtype());
}

// Near 0 it is tanh(x/2) (exp(x) + 1), in which nothing cancels.
Value* ExpMinusOne(Builder& b, Value* x) {
  Value* wide = InWorkingPrecision(b, x);
  Value* power = b.Op("Exp", {wide});
  Value* near_zero = b.Mul(b.Op("Tanh", {b.Mul(wide, 0.5)}), b.Add(power, 1));
  return b.Cast(b.Where(b.Less(b.Op("Abs", {wide}), 1), near_zero, b.Sub(power, 1)), x->dtype());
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
