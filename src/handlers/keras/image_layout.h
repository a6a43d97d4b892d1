#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx {

// The axes of a layer such as Conv2D, whose class says how many are spatial. Handlers work with the
// channels last, and the optimizer removes the Transposes that this needs.
class ImageLayout {
 public:
  explicit ImageLayout(LayerCall& call);

  int64_t spatial_count() const { return spatial_count_; }
  Ints SpatialAxes() const { return Iota(1, 1 + spatial_count_); }
  bool has_channels_first() const { return has_channels_first_; }

  // Fails unless `x` has a batch, the spatial axes and channels.
  Value* ChannelsLast(Value* x) const;
  Value* Restored(Value* y) const;

  // A setting with a positive number for each spatial axis.
  Ints Sizes(std::string_view key, int64_t fallback = 1) const;

  // TensorFlow has no ops for one spatial axis, so these two add a row and drop it again.
  Value* AsImage(Value* x) const;
  Value* FromImage(Value* y) const;
  // The attributes of a TensorFlow op on such an image.
  Attributes WindowAttributes(const Ints& strides, std::string_view padding) const;

 private:
  LayerCall& call_;
  int64_t spatial_count_;
  bool has_channels_first_;
};

// Repeats each element along the axis.
Value* RepeatedAlong(Builder& b, Value* x, int64_t axis, int64_t count);

}  // namespace tf2onnx
