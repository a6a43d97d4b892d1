#pragma once

#include <vector>

#include "handlers/tensorflow/nn/window.h"

// Sliding windows as lists of positions, one axis at a time. That suits what ONNX's pools and
// convolutions can't do: gradients, integers, and windows that are known only at run time.
namespace tf2onnx {

// The numbers are vectors of one int64.
struct AxisWindows {
  // Where each window begins, which may be in the padding.
  Value* Starts(Builder& b) const;
  // [windows, places]
  Value* Positions(Builder& b) const;

  // These are for windows without dilation. The first two give the part that is in the input.
  Value* Firsts(Builder& b) const;
  Value* Lengths(Builder& b) const;
  // [size, most]: the windows that each position is in, among numbers that are no window's.
  Value* Covering(Builder& b) const;

  int64_t axis;
  Value* size;
  Value* kernel;
  Value* stride;
  int64_t dilation = 1;
  // The padding in front, and the number of windows.
  Value* before = nullptr;
  Value* count = nullptr;
};

// Along spatial axis `i` of an input of this shape.
AxisWindows WindowsAlong(Builder& b, const Window& window, Value* shape, int64_t i);
// From the node's attributes, for each spatial axis of an input of this shape.
std::vector<AxisWindows> PoolWindows(NodeContext& node, Value* shape);
// From the node's last two inputs, for each axis but the batch on which they may not be 1.
std::vector<AxisWindows> RunTimeWindows(NodeContext& node, Value* shape);

// A Gather that gives `fill`, or else 0, for the positions outside.
Value* GatherOrFill(Builder& b, Value* x, Value* positions, int64_t axis, Value* fill = nullptr);
// Adds up the elements that each row of `positions` names. Those outside count as 0.
Value* SumsAt(Builder& b, Value* x, Value* positions, int64_t axis);
// Reorders [batch, windows, places, windows, places..., channels] as FilledPatches() gives them.
Value* WindowsBeforePlaces(Builder& b, Value* gathered);
// For a channels-last `x`: [batch, windows..., places..., channels].
Value* FilledPatches(Builder& b, Value* x, const std::vector<AxisWindows>& windows,
                     Value* fill = nullptr);

}  // namespace tf2onnx
