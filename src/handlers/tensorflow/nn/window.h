#pragma once

#include <optional>

#include "handlers/node_context.h"

namespace tf2onnx {

// How a convolution or pool slides over the spatial axes.
class Window {
 public:
  // `all_strides` has an entry for every axis, in the node's data format.
  Window(const NodeContext& node, Ints kernel_sizes, const Ints& all_strides);

  // The entries of the spatial axes; those of batch and channels must be 1.
  static Ints SpatialPart(const NodeContext& node, const Ints& values, int64_t rank,
                          std::string_view what);
  static bool IsChannelsFirst(const NodeContext& node);

  int64_t size() const { return std::ssize(kernel); }
  int64_t extent(int64_t i) const;

  // Fails where TensorFlow's kernels disagree on where the windows lie in `x`.
  void RequireOneMeaning(const Value* x) const;

  // TensorFlow runs 1-D ops as 2-D ones on an expanded tensor. Where `x` is such a tensor, this
  // takes the added axis out of it and of the window, and returns its spatial position.
  std::optional<int64_t> DropAddedAxis(Value*& x);

  Value* ToChannelsFirst(Builder& builder, Value* x) const;
  // Undoes ToChannelsFirst and DropAddedAxis.
  Value* Restore(Builder& builder, Value* y) const;

  // The ONNX attributes that describe the window on a channels-first `x`. Nothing where SAME
  // padding depends on sizes in a way that they can't say.
  std::optional<Attributes> AttributesFor(const Value* x) const;
  Attributes AttributesWithPads(const Ints& onnx_pads) const;
  // For that case: the argument of a Pad that does the same.
  Value* RunTimePads(Builder& builder, Value* x) const;

  Ints kernel;
  Ints strides;
  Ints dilations;
  bool same = false;
  // Beginnings, then ends, unless `same`.
  Ints pads;
  bool channels_first = false;

 private:
  std::optional<int64_t> SamePadding(int64_t i, const Dim& input_size) const;

  std::optional<int64_t> dropped_axis_;
};

// The padding that a maximum ignores.
Value* Lowest(Builder& b, DType dtype);

}  // namespace tf2onnx
