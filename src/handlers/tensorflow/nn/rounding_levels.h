#pragma once

#include "handlers/node_context.h"

namespace tf2onnx {

// As C's round() does.
Value* RoundHalfAway(Builder& b, Value* x);

// Where a value halfway between two levels goes, and how the op finds its distance in steps.
enum class Ties : uint8_t { kToEven, kUpAfterDividing, kUpAfterMultiplying };

// The values that an op rounds its input to: (level - zero) * step, for each whole level from
// `first` to `last`. The step and the zero point are floats, and broadcast against the input.
struct RoundingLevels {
  Value* step;
  Value* zero;
  int64_t first;
  int64_t last;
  Ties ties = Ties::kToEven;
};

// The node's result as Quantize and Dequantize, or null where they can't say it. `steps_from_zero`
// is the result divided by the step, in TensorFlow's own arithmetic, which weights are rounded
// with.
Value* AsQuantized(NodeContext& node, const RoundingLevels& levels, Value* steps_from_zero);

}  // namespace tf2onnx
