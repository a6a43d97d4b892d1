#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>

#include "onnx_ops/builder.h"

namespace tf2onnx {

// How a convolution or a pool slides over its input. Each list has a number for each spatial axis.
struct WindowGeometry {
  // The number of spatial axes.
  int64_t size() const { return std::ssize(kernel); }
  // Their positions in a channels-first tensor.
  Ints SpatialAxes() const;
  // The length that the window covers, with the gaps of a dilation.
  int64_t extent(int64_t i) const { return (kernel[i] - 1) * dilations[i] + 1; }
  Ints Extents() const;
  bool IsDilated() const { return std::ranges::count(dilations, 1) != size(); }

  // What SAME padding adds along spatial axis `i`, on both sides together, if that is known.
  std::optional<int64_t> SamePadding(int64_t i, const Dim& input_size) const;
  // The same for all spatial axes of a channels-first `x`, as a vector computed at run time.
  Value* SamePaddings(Builder& b, Value* x) const;
  // Whether TensorFlow's kernels may disagree on where SAME windows lie along spatial axis `i`.
  bool SameIsAmbiguous(int64_t i, const Dim& input_size) const;

  Ints kernel;
  Ints strides;
  Ints dilations;
  // The beginnings, then the ends. All 0 with SAME padding.
  Ints pads;
};

// A window as ONNX's attributes describe it.
struct SlidingWindow : WindowGeometry {
  // Fails on attributes that don't fit an input of this rank.
  SlidingWindow(const Attributes& attributes, const Ints& kernel_shape, int64_t rank);

  // The pads at the beginnings and at the ends of a channels-first `x`, as two vectors.
  std::pair<Value*, Value*> PadsFor(Builder& b, Value* x) const;
  // Whether TensorFlow's "SAME" gives a channels-first `x` the same pads.
  bool PadsAsSame(const Value* x) const;

  // The attributes of the IR's Conv and pools.
  Attributes ToAttributes() const;

  // Empty, "SAME_UPPER" or "SAME_LOWER".
  std::string auto_pad;
};

// Extends a list for the spatial axes with 1s, to all axes of a channels-last image. A sequence
// counts as an image of one row.
Ints ForImage(const Ints& spatial);

// Runs `op` on `x` made channels-last, and makes its result channels-first again. A sequence
// becomes an image of one row. `op` is given the image, and `result` in the same layout.
Value* InChannelsLast(Builder& b, Value* x, const Type& result,
                      const std::function<Value*(Value*, const Type&)>& op);
// Pads the spatial axes of a channels-last image.
Value* PaddedImage(Builder& b, Value* image, const std::pair<Value*, Value*>& pads,
                   Value* fill = nullptr);

}  // namespace tf2onnx
