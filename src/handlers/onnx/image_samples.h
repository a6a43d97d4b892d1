#pragma once

#include "onnx_ops/builder.h"

// Reading channels-first images at computed places.
namespace tf2onnx {

// A row for each pixel of each image, with a column for each channel.
Value* PixelRows(Builder& b, Value* images);

// For all points of a grid of these sizes, in row-major order: their int64 coordinates along
// `axis`.
Value* CoordinatesAlong(Builder& b, Value* sizes, int64_t axis);

struct Sampling {
  enum class Filter : uint8_t { kNearest, kLinear, kCubic };
  enum class Outside : uint8_t { kZeros, kBorder, kReflection };

  Filter filter = Filter::kLinear;
  Outside outside = Outside::kZeros;
  // Whether a reflection is about the centers of the outer pixels, and not about their edges.
  bool reflects_at_centers = false;
};

// `places` has a tensor [batch, ...] for each spatial axis, which counts in pixels and must be
// finite. The result is [batch, ..., channels].
Value* SampledAt(Builder& b, Value* images, const Values& places, const Sampling& how);

// Replaces NaN, and the places that are too large for an int64 index.
Value* UsablePlaces(Builder& b, Value* places, double substitute);

}  // namespace tf2onnx
