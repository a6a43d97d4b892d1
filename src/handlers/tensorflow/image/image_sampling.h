#pragma once

#include "handlers/node_context.h"

// Samples channels-last images at fractional positions. These are float32 and follow TensorFlow's
// arithmetic step by step, as one rounding can decide which pixel is read.
namespace tf2onnx {

inline Value* Float(Builder& b, Value* x) { return b.Cast(x, DType::kFloat32); }
// A size of the image, as a vector of one float.
Value* LengthAlong(Builder& b, Value* image, int64_t axis);
// Clamps positions to 0 .. length - 1.
Value* Clamp(Builder& b, Value* positions, Value* length);

// The pixels at whole positions inside the images; the three arguments broadcast.
Value* ReadPixels(Builder& b, Value* images, Value* image_numbers, Value* rows, Value* columns);

// For each output pixel, the input positions that it reads and their weights; both [size, taps].
struct Taps {
  Value* positions;
  Value* weights;
};

// Resamples the height or width of float images. A position outside reads the nearest pixel.
Value* ApplyTaps(Builder& b, Value* images, int64_t axis, const Taps& taps);
// Hands the gradient of each pixel of that result back to the pixels of `images` that it read.
Value* ReverseTaps(NodeContext& node, Value* gradient, Value* images, int64_t axis,
                   const Taps& taps);

}  // namespace tf2onnx
