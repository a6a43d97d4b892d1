#include "handlers/tensorflow/quantized/ranged_levels.h"

#include <algorithm>
#include <cmath>

#include "handlers/tensorflow/nn/rounding_levels.h"
#include "ir/axes.h"

namespace tf2onnx {
namespace {

double LevelCount(DType dtype) { return std::ldexp(1, 8 * SizeOf(dtype)); }
double LowestLevel(DType dtype) { return IsSigned(dtype) ? -LevelCount(dtype) / 2 : 0; }
double HighestLevel(DType dtype) { return LowestLevel(dtype) + LevelCount(dtype) - 1; }

Value* WidthOf(Builder& b, const LevelRange& range) {
  return b.Cast(b.Sub(range.high, range.low), DType::kFloat64);
}

// With one more level, so that all levels are equally wide.
Value* WholeWidthOf(Builder& b, const LevelRange& range) {
  const double count = LevelCount(range.dtype);
  return b.Mul(WidthOf(b, range), count / (count - 1));
}

// The low end, moved to a multiple of the step.
Value* StartOf(Builder& b, const LevelRange& range, Value* step) {
  return b.Where(b.Equal(range.low, range.high), range.low,
                 b.Mul(RoundHalfAway(b, b.Div(range.low, step)), step));
}

}  // namespace

LevelRange LevelRange::Of(NodeContext& node, int64_t first, DType dtype) {
  return {node.scalar_input(first), node.scalar_input(first + 1), dtype};
}

LevelRange LevelRange::Around0(Builder& b, Value* high) {
  return {b.Op("Neg", {high}), high, DType::kInt32};
}

Value* LevelRange::Step(Builder& b) const { return b.Div(b.Sub(high, low), LevelCount(dtype) - 1); }

Value* LevelRange::ToFloat(Builder& b, Value* levels) const {
  Value* step = b.Div(WholeWidthOf(b, *this), LevelCount(dtype));
  Value* start = b.Cast(StartOf(b, *this, b.Cast(step, DType::kFloat32)), DType::kFloat64);
  Value* steps = b.Sub(b.Cast(levels, DType::kFloat64), LowestLevel(dtype));
  return b.Cast(b.Add(start, b.Mul(steps, step)), DType::kFloat32);
}

Value* LevelRange::ToUnclampedLevels(Builder& b, Value* x) const {
  Value* scale = b.Where(b.Equal(low, high), 0, b.Div(LevelCount(dtype), WholeWidthOf(b, *this)));
  const auto steps = [&](Value* y) {
    return RoundHalfAway(b, b.Mul(b.Cast(y, DType::kFloat64), scale));
  };
  return b.Sub(steps(x), b.Sub(steps(low), LowestLevel(dtype)));
}

Value* LevelRange::Clamped(Builder& b, Value* levels) const {
  return b.Cast(b.Clip(levels, LowestLevel(dtype), HighestLevel(dtype)), dtype);
}

Value* LevelRange::LevelOf(Builder& b, double number) const {
  return Clamped(b, ToUnclampedLevels(b, b.Scalar(DType::kFloat32, number)));
}

Value* LevelRange::Offset(Builder& b) const {
  return b.Cast(ToUnclampedLevels(b, b.Scalar(DType::kFloat32, 0)), DType::kInt32);
}

Value* LevelRange::ToFloatCoarsely(Builder& b, Value* levels) const {
  Value* step = b.Cast(b.Div(WidthOf(b, *this), LevelCount(dtype) - 1), DType::kFloat32);
  return b.Add(b.Sub(StartOf(b, *this, step), b.Mul(step, LowestLevel(dtype))),
               b.Mul(b.Cast(levels, DType::kFloat32), step));
}

Value* LevelRange::ToLevelsCoarsely(Builder& b, Value* x) const {
  constexpr double kLargestFloatInInt32 = 0x1p31 - 128;
  Value* scale = b.Cast(b.Div(LevelCount(dtype) - 1, WidthOf(b, *this)), DType::kFloat32);
  scale = b.Where(b.Equal(low, high), 0, scale);
  Value* shift = b.Sub(RoundHalfAway(b, b.Mul(low, scale)), LowestLevel(dtype));
  return b.Cast(b.Clip(b.Sub(RoundHalfAway(b, b.Mul(x, scale)), shift), LowestLevel(dtype),
                       std::min(HighestLevel(dtype), kLargestFloatInInt32)),
                dtype);
}

Value* LevelsInput(const NodeContext& node, int64_t index, std::initializer_list<DType> dtypes) {
  Value* levels = node.input(index);
  if (std::ranges::count(dtypes, levels->dtype()) == 0) {
    FailUnsupported("TensorFlow's own kernel takes no levels of ", NameOf(levels->dtype()));
  }
  return levels;
}

Value* MapLevels(Builder& b, Value* levels, const std::function<Value*(Value*)>& function) {
  if (levels->dtype() != DType::kUInt8) return function(levels);
  constexpr int64_t kBytes = 256;
  Value* table = function(b.Constant(Tensor::FromInts(DType::kUInt8, {kBytes}, Iota(0, kBytes))));
  return b.Gather(table, b.Cast(levels, DType::kInt32));
}

}  // namespace tf2onnx
