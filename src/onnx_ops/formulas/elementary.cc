#include "onnx_ops/formulas/elementary.h"

#include <cstdint>

namespace tf2onnx {

Value* InWorkingPrecision(Builder& b, Value* x) {
  return IsFloat(x->dtype()) && SizeOf(x->dtype()) == 2 ? b.Cast(x, DType::kFloat32) : x;
}

// Subtracts the rounding error of 1 + x, times the logarithm's slope, 1 / (1 + x).
Value* LogOfOnePlus(Builder& b, Value* x) {
  Value* wide = InWorkingPrecision(b, x);
  Value* sum = b.Add(wide, 1);
  Value* plain = b.Op("Log", {sum});
  Value* corrected = b.Sub(plain, b.Div(b.Sub(b.Sub(sum, 1), wide), sum));
  return b.Cast(b.Where(b.Less(b.Op("Abs", {wide}), 0.5), corrected, plain), x->dtype());
}

// Near 0 it uses tanh(x/2) (exp(x) + 1), in which no digits cancel.
Value* ExpMinusOne(Builder& b, Value* x) {
  Value* wide = InWorkingPrecision(b, x);
  Value* power = b.Op("Exp", {wide});
  Value* near_zero = b.Mul(b.Op("Tanh", {b.Mul(wide, 0.5)}), b.Add(power, 1));
  return b.Cast(b.Where(b.Less(b.Op("Abs", {wide}), 1), near_zero, b.Sub(power, 1)), x->dtype());
}

Value* GeluAtOpset(Builder& b, Value* x, bool exact, int opset) {
  if (opset >= 20) {
    const Attributes attributes = {{"approximate", std::string(exact ? "none" : "tanh")}};
    return b.Op("Gelu", {x}, attributes);
  }
  Value* curve = nullptr;
  if (exact) {
    curve = b.Op("Erf", {b.Div(x, std::numbers::sqrt2)});
  } else {
    Value* cube = b.Mul(b.Binary("Pow", x, 3), kGeluCubeWeight);
    curve = b.Op("Tanh", {b.Mul(b.Add(x, cube), kGeluTanhScale)});
  }
  Value* gate = b.Add(curve, 1);
  return b.Mul(b.Mul(x, 0.5), gate);
}

Value* SoftplusByFormula(Builder& b, Value* x) {
  Value* wide = InWorkingPrecision(b, x);
  Value* tail = LogOfOnePlus(b, b.Op("Exp", {b.Op("Neg", {b.Op("Abs", {wide})})}));
  return b.Cast(b.Add(b.Max(wide, 0), tail), x->dtype());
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

Value* SignsDiffer(Builder& b, Value* x, Value* y) {
  return b.Or(b.And(b.Less(x, 0), b.Less(0, y)), b.And(b.Less(0, x), b.Less(y, 0)));
}

Value* FlooredRemainder(Builder& b, Value* rest, Value* divisor) {
  return b.Add(rest, b.Mul(b.Cast(SignsDiffer(b, rest, divisor), divisor->dtype()), divisor));
}

Value* RoundHalfUpExactly(Builder& b, Value* x) {
  Value* below = b.Op("Floor", {x});
  return b.Add(below, b.Cast(b.Not(b.Less(b.Sub(x, below), 0.5)), x->dtype()));
}

Value* FloorAfterAddingHalf(Builder& b, Value* x) { return b.Op("Floor", {b.Add(x, 0.5)}); }

Value* ToOrderable(Builder& b, Value* x) {
  return x->dtype() == DType::kUInt64 ? b.Add(b.Int64(x), INT64_MIN) : x;
}

Value* FromOrderable(Builder& b, Value* x, DType original) {
  return original == DType::kUInt64 ? b.Cast(b.Add(x, INT64_MIN), original) : x;
}

double LargestFinite(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1.ffcp15;
  if (dtype == DType::kBFloat16) return 0x1.fep127;
  return dtype == DType::kFloat32 ? std::numeric_limits<float>::max()
                                  : std::numeric_limits<double>::max();
}

}  // namespace tf2onnx
