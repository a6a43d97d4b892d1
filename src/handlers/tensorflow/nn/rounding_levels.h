#pragma once

#include "handlers/node_context.h"

namespace tf2onnx {

// The values that an op rounds its input to: (level - zero) * step, for each whole level from
// `first` to `last`. The step and the zero point are floats, and broadcast against the input.
struct RoundingLevels {
  Value* step;
  Value* zero;
  int64_t first;
  int64_t last;
  // Otherwise they go to the even level.
  bool ties_go_up = false;
  // Otherwise the op multiplies by the inverse of the step.
  bool divides = false;
};

// The node's result as Quantize and Dequantize, or null where they can't say it. `steps_from_zero`
// is the result divided by the step, in TensorFlow's own arithmetic, which weights are rounded
// with.
Value* AsQuantized(NodeContext& node, const RoundingLevels& levels, Value* steps_from_zero);

}  // namespace tf2onnx
