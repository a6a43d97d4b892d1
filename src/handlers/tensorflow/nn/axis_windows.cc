#include "handlers/tensorflow/nn/axis_windows.h"

#include <algorithm>
#include <ranges>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// Sets the padding and the count. `pads` are those of explicit padding.
AxisWindows Placed(Builder& b, AxisWindows windows, bool same, const Ints& pads) {
  Value* extent = b.Add(b.Mul(b.Sub(windows.kernel, 1), windows.dilation), 1);
  Value* unreached = same ? b.Vector({1}) : b.Sub(extent, pads[0] + pads[1]);
  windows.count = b.Div(b.Add(windows.size, b.Sub(windows.stride, unreached)), windows.stride);
  windows.before = b.Vector({pads[0]});
  if (same) {
    Value* covered = b.Add(b.Mul(windows.count, windows.stride), b.Sub(extent, windows.stride));
    windows.before = b.Div(b.Max(b.Sub(covered, windows.size), 0), 2);
  }
  return windows;
}

}  // namespace

Value* AxisWindows::Starts(Builder& b) const { return b.Sub(b.Mul(b.Iota(count), stride), before); }

Value* AxisWindows::Positions(Builder& b) const {
  return b.Add(b.Unsqueeze(Starts(b), {1}), b.Mul(b.Iota(kernel), dilation));
}

Value* AxisWindows::Firsts(Builder& b) const { return b.Max(Starts(b), 0); }

Value* AxisWindows::Lengths(Builder& b) const {
  return b.Sub(b.Min(b.Add(Starts(b), kernel), size), Firsts(b));
}

Value* AxisWindows::Covering(Builder& b) const {
  Value* padded = b.Unsqueeze(b.Add(b.Iota(size), before), {1});
  Value* most = b.Div(b.Add(kernel, b.Sub(stride, 1)), stride);
  Value* windows = b.Sub(b.Div(padded, stride), b.Iota(most));
  return b.Where(b.Less(padded, b.Add(b.Mul(windows, stride), kernel)), windows, -1);
}

AxisWindows WindowsAlong(Builder& b, const Window& window, Value* shape, int64_t i) {
  const int64_t axis = i + (window.channels_first ? 2 : 1);
  return Placed(b,
                {axis, b.Gather(shape, b.Vector({axis})), b.Vector({window.kernel[i]}),
                 b.Vector({window.strides[i]}), window.dilations[i]},
                window.same, {window.pads[i], window.pads[window.size() + i]});
}

std::vector<AxisWindows> PoolWindows(NodeContext& node, Value* shape) {
  const int64_t rank = LengthOf(shape);
  const Window window(node, Window::SpatialPart(node, node.attr<Ints>("ksize"), rank, "window"),
                      node.attr<Ints>("strides"));
  window.RequireOneMeaning(*ElementsOf(shape));
  std::vector<AxisWindows> windows;
  windows.reserve(window.size());
  for (int64_t i = 0; i < window.size(); ++i) {
    windows.push_back(WindowsAlong(node.builder(), window, shape, i));
  }
  return windows;
}

std::vector<AxisWindows> RunTimeWindows(NodeContext& node, Value* shape) {
  Builder& b = node.builder();
  const int64_t rank = LengthOf(shape);
  const auto& padding = node.attr<std::string>("padding");
  if (!IsOneOf(padding, {"SAME", "VALID"})) FailInvalid("its padding can't be '", padding, "'");
  const auto entry = [&](int64_t from_end, int64_t axis) {
    Value* list = b.Int64(b.Refine(node.input(node.input_count() - from_end), Dims{rank}));
    Value* number = b.Gather(list, b.Vector({axis}));
    if (ConstantScalar(number).value_or(1) < 1)
      FailInvalid("its window and strides must be above 0");
    return number;
  };
  std::vector<AxisWindows> windows;
  for (int64_t axis = 1; axis < rank; ++axis) {
    const AxisWindows along = {axis, b.Gather(shape, b.Vector({axis})), entry(2, axis),
                               entry(1, axis)};
    if (ConstantScalar(along.kernel) == 1 && ConstantScalar(along.stride) == 1) continue;
    windows.push_back(Placed(b, along, padding == "SAME", {0, 0}));
  }
  return windows;
}

Value* GatherOrFill(Builder& b, Value* x, Value* positions, int64_t axis, Value* fill) {
  Value* size = SizeAlong(b, x, axis);
  Value* is_inside = b.And(b.Less(-1, positions), b.Less(positions, size));
  const Tensor* known = is_inside->constant();
  if (known != nullptr && std::ranges::count(known->ToInts(), 0) == 0) {
    return b.Gather(x, positions, axis);
  }
  return b.Gather(PaddedFrom(b, x, axis, b.Vector({0}), b.Vector({1}), fill),
                  b.Where(is_inside, positions, size), axis);
}

Value* SumsAt(Builder& b, Value* x, Value* positions, int64_t axis) {
  if (positions->dim(1).Is(1)) return GatherOrFill(b, x, b.Squeeze(positions, {1}), axis);
  return b.Reduce("ReduceSum", GatherOrFill(b, x, positions, axis), {axis + 1}, false);
}

Value* FilledPatches(Builder& b, Value* x, const std::vector<AxisWindows>& windows, Value* fill) {
  for (const AxisWindows& along : std::views::reverse(windows)) {
    x = GatherOrFill(b, x, along.Positions(b), along.axis, fill);
  }
  return WindowsBeforePlaces(b, x);
}

Value* WindowsBeforePlaces(Builder& b, Value* gathered) {
  const int64_t channels = gathered->rank() - 1;
  Ints perm = {0};
  for (const int64_t first : {1, 2}) {
    for (int64_t axis = first; axis < channels; axis += 2) perm.push_back(axis);
  }
  perm.push_back(channels);
  return b.Transpose(gathered, perm);
}

}  // namespace tf2onnx
