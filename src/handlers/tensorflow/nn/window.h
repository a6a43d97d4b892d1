#pragma once

#include <optional>

#include "handlers/node_context.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx {

// A window as TensorFlow's attributes describe it.
class Window : public WindowGeometry {
 public:
  // `all_strides` has an entry for every axis, in the node's data format.
  Window(const NodeContext& node, Ints kernel_sizes, const Ints& all_strides);

  // Returns the entries for the spatial axes. Fails unless those for batch and channels are 1.
  static Ints SpatialPart(const NodeContext& node, const Ints& values, int64_t rank,
                          std::string_view what);
  static bool IsChannelsFirst(const NodeContext& node);

  // Fails where TensorFlow's kernels disagree on where the windows lie in an input of this shape.
  void RequireOneMeaning(const Dims& shape) const;

  // TensorFlow runs 1-D ops as 2-D ones on an expanded tensor. Where `x` is such a tensor, this
  // takes the added axis out of it and of the window, and returns its spatial position.
  std::optional<int64_t> DropAddedAxis(Value*& x);

  Value* ToChannelsFirst(Builder& builder, Value* x) const;
  // Undoes ToChannelsFirst and DropAddedAxis.
  Value* Restore(Builder& builder, Value* y) const;

  // The ONNX attributes for the window on a channels-first `x`. Returns nothing where SAME padding
  // depends on run-time sizes, and auto_pad would not work.
  std::optional<Attributes> AttributesFor(const Value* x) const;
  Attributes AttributesWithPads(const Ints& onnx_pads) const;
  // For that case: the `pads` input of a Pad that adds the SAME padding.
  Value* RunTimePads(Builder& builder, Value* x) const;

  bool same = false;
  bool channels_first = false;

 private:
  std::optional<int64_t> dropped_axis_;
};

}  // namespace tf2onnx
