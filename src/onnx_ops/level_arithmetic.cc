#include "onnx_ops/level_arithmetic.h"

#include <algorithm>

#include "onnx_ops/quantization.h"

namespace tf2onnx {

Value* LevelsByArithmetic(Builder& b, Value* x, Value* scale, Value* zero, DType dtype) {
  const auto [lowest, highest] = LevelsOf(zero->dtype());
  Value* steps = b.Cast(b.Op("Round", {b.Div(x, scale)}), dtype);
  return b.Clip(b.Add(steps, b.Cast(zero, dtype)), lowest, highest);
}

Value* QuantizeByArithmetic(Builder& b, Value* x, Value* scale, Value* zero) {
  return b.Cast(LevelsByArithmetic(b, x, scale, zero, DType::kFloat32), zero->dtype());
}

Value* DequantizeByArithmetic(Builder& b, Value* levels, Value* scale, Value* zero) {
  Value* steps = b.Cast(levels, scale->dtype());
  const Tensor* known = zero->constant();
  if (known == nullptr || std::ranges::count(known->ToDoubles(), 0) != known->size())
    steps = b.Sub(steps, b.Cast(zero, scale->dtype()));
  return b.Mul(steps, scale);
}

}  // namespace tf2onnx
