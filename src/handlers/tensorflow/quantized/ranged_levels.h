#pragma once

#include <functional>
#include <initializer_list>

#include "handlers/node_context.h"

// The eight-bit ops of TensorFlow 1 pass integers, the levels, together with the floats that the
// lowest and the highest level stand for. These functions follow TensorFlow's arithmetic step by
// step, as one rounding can decide a level.
namespace tf2onnx {

struct LevelRange {
  // The inputs at `first` and after it.
  static LevelRange Of(NodeContext& node, int64_t first, DType dtype);
  static LevelRange Around0(Builder& b, Value* high);

  // One level's width, as float32.
  Value* Step(Builder& b) const;
  // The way of TensorFlow's kernels with single numbers, which is mostly in float64. The levels
  // that these give are float64 too.
  Value* ToFloat(Builder& b, Value* levels) const;
  Value* ToUnclampedLevels(Builder& b, Value* x) const;
  Value* Clamped(Builder& b, Value* levels) const;
  // The same for one number; the result has the levels' type.
  Value* LevelOf(Builder& b, double number) const;
  // Where 0 lies, as int32. That may be outside the type of the levels.
  Value* Offset(Builder& b) const;
  // The way of the kernels with whole tensors, in float32. The levels have their own type.
  Value* ToFloatCoarsely(Builder& b, Value* levels) const;
  Value* ToLevelsCoarsely(Builder& b, Value* x) const;

  // Scalars of float32.
  Value* low;
  Value* high;
  DType dtype;
};

// The input, which must have one of these types.
Value* LevelsInput(const NodeContext& node, int64_t index, std::initializer_list<DType> dtypes);

// Applies an elementwise function. For bytes it fills a table, which saves many passes over them.
Value* MapLevels(Builder& b, Value* levels, const std::function<Value*(Value*)>& function);

}  // namespace tf2onnx
