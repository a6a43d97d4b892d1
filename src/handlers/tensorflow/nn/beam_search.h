#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Each frame compares every prefix with every other, so memory grows with the square of this.
inline constexpr int64_t kWidestBeam = 4096;

struct BestPaths {
  // [paths, batch, frames]: the label that each frame added to a path, or the blank.
  Value* labels;
  // [batch, paths]
  Value* log_probabilities;
};

// TensorFlow's CTC beam search. `scores` is [time, batch, class] with the blank last, and `lengths`
// is int64. The batch must not be empty.
BestPaths SearchBeams(Builder& b, Value* scores, Value* lengths, int64_t width, int64_t paths);

}  // namespace tf2onnx
