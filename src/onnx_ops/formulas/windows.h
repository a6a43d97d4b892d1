#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "onnx_ops/builder.h"

namespace tf2onnx {

// The sliding window of a convolution or a pool, with a number for each spatial axis.
struct SlidingWindow {
  // Fails on attributes that don't fit an input of this rank.
  SlidingWindow(const Attributes& attributes, Ints kernel_shape, int64_t rank);

  int64_t rank() const { return std::ssize(kernel); }
  Ints SpatialAxes() const;
  // With the gaps of a dilation.
  Ints Extents() const;
  bool IsDilated() const { return std::ranges::count(dilations, 1) != rank(); }

  // These take the input channels-first. The pads are the beginnings and the ends, as vectors.
  std::pair<Value*, Value*> PadsFor(Builder& b, Value* x) const;
  // Whether TensorFlow's "SAME" pads alike.
  bool PadsAsSame(const Value* x) const;

  // As the IR's Conv and pools have them.
  Attributes ToAttributes() const;

  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads;
  // Empty, "SAME_UPPER" or "SAME_LOWER".
  std::string auto_pad;
};

// A number for each axis of a channels-last image. A sequence counts as an image of one row.
Ints ForImage(const Ints& spatial);

// Runs `op` on the input channels-last, with a sequence as an image of one row. `op` is given the
// type of its result, which is `result` in that form.
Value* InChannelsLast(Builder& b, Value* x, const Type& result,
                      const std::function<Value*(Value*, const Type&)>& op);
// Pads the spatial axes of what `op` is given.
Value* PaddedImage(Builder& b, Value* image, const std::pair<Value*, Value*>& pads,
                   Value* fill = nullptr);

}  // namespace tf2onnx
