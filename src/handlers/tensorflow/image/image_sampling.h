#pragma once

#include "onnx_ops/builder.h"

// Reading channels-last images between their pixels. Positions are float32, as in TensorFlow, whose
// arithmetic is followed step by step: one rounding can decide which pixel is read.
namespace tf2onnx {

inline Value* Float(Builder& b, Value* x) { return b.Cast(x, DType::kFloat32); }
// A size of the image, as a vector of one float.
Value* LengthAlong(Builder& b, Value* image, int64_t axis);
// The nearest position in an axis of this length.
Value* Clamp(Builder& b, Value* positions, Value* length);
Value* RoundHalfUp(Builder& b, Value* x);

// The pixels at whole positions inside the images; the three arguments broadcast.
Value* ReadPixels(Builder& b, Value* images, Value* image_numbers, Value* rows, Value* columns);

// For each output pixel, the input positions that it reads and their weights; both [size, taps].
struct Taps {
  Value* positions;
  Value* weights;
};

// Resamples the height or width of float images. A position outside reads the nearest pixel.
Value* ApplyTaps(Builder& b, Value* images, int64_t axis, const Taps& taps);

}  // namespace tf2onnx
