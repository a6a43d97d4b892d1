// The gradients of pools, and of a convolution's filter.
#include <ranges>
#include <vector>

#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "handlers/tensorflow/nn/axis_windows.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

int64_t ImageRank(const NodeContext& node) {
  return node.op().find("3D") != std::string::npos ? 5 : 4;
}

// A window's first maximum gets its gradient. That is the first maximum of the first row that has
// one, so the pool is taken apart into one for each axis, and no work grows with the window's area.
Value* MaxPoolGrad(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input_of_rank(0, 4);
  const std::vector<AxisWindows> windows = node.op() == "MaxPoolGradV2"
                                               ? RunTimeWindows(node, b.ShapeOf(x))
                                               : PoolWindows(node, b.ShapeOf(x));
  Values winners;
  Value* pooled = ToOrderable(b, x);
  for (const AxisWindows& along : std::views::reverse(windows)) {
    // A window that is cut short repeats its last element.
    Value* places = b.Min(b.Iota(along.kernel), b.Unsqueeze(b.Sub(along.Lengths(b), 1), {1}));
    Value* patches = b.Gather(pooled, b.Add(b.Unsqueeze(along.Firsts(b), {1}), places), along.axis);
    const Attributes within = {{"axis", along.axis + 1}};
    Value* winner = b.Op("ArgMax", {patches}, within);
    winners.push_back(b.Cast(b.Squeeze(winner, {along.axis + 1}), DType::kInt32));
    pooled = IsFloat(x->dtype())
                 ? b.Reduce("ReduceMax", patches, {along.axis + 1}, false)
                 : b.Squeeze(b.Op("GatherElements", {patches, winner}, within), {along.axis + 1});
  }
  Value* gradient = node.input_of_rank(2, 4);
  for (const AxisWindows& along : windows) {
    Value* covering = along.Covering(b);
    Value* places =
        b.Sub(b.Unsqueeze(b.Iota(along.size), {1}), GatherOrFill(b, along.Firsts(b), covering, 0));
    Value* wins = b.Equal(GatherOrFill(b, winners.back(), covering, along.axis),
                          b.Unsqueeze(b.Cast(places, DType::kInt32), Iota(2, 5 - along.axis)));
    Value* shares = b.Where(wins, GatherOrFill(b, gradient, covering, along.axis), 0);
    gradient = b.Reduce("ReduceSum", shares, {along.axis + 1}, false);
    winners.pop_back();
  }
  return b.Refine(gradient, x->type.shape);
}

// Here every element that is close to a window's maximum gets its whole gradient.
Value* MaxPool3DGrad(NodeContext& node) {
  Builder& b = node.builder();
  constexpr double kCloseToMaximum = 1e-5;
  Value* x = node.input_of_rank(0, 5);
  const std::vector<AxisWindows> windows = PoolWindows(node, b.ShapeOf(x));
  Value* largest = node.input_of_rank(1, 5);
  Value* gradient = node.input_of_rank(2, 5);
  for (const AxisWindows& along : std::views::reverse(windows)) {
    Value* covering = along.Covering(b);
    largest = GatherOrFill(b, largest, covering, along.axis);
    gradient = GatherOrFill(b, gradient, covering, along.axis);
  }
  const int64_t first = windows[0].axis;
  const Ints added = {first + 1, first + 3, first + 5};
  Value* wins = b.Less(b.Op("Abs", {b.Sub(b.Unsqueeze(x, added), largest)}), kCloseToMaximum);
  return b.Refine(b.Reduce("ReduceSum", b.Where(wins, gradient, 0), added, false), x->type.shape);
}

Value* MaxPoolGradWithArgmax(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input_of_rank(0, 4);
  Value* gradient = node.input_of_rank(1, 4);
  Value* targets = b.Int64(node.input_of_rank(2, 4));
  if (!node.attr<bool>("include_batch_in_index")) {
    targets = b.Add(targets, Along(b, b.Mul(RowNumbers(b, x), SizeBetween(b, x, 1, 4)), 0, 4));
  }
  Value* zeros = b.Expand(b.Scalar(gradient->dtype(), 0), SizeBetween(b, x, 0, 4));
  const Writes writes = {AsCoordinates(b, {AsRows(b, targets, 4)}), AsRows(b, gradient, 4)};
  return b.Reshape(Scatter(node, zeros, writes, Combiner::kAdd), b.ShapeOf(x));
}

Value* AvgPoolGrad(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t rank = ImageRank(node);
  Value* shape = b.Int64(b.Refine(node.input(0), Dims{rank}));
  Value* gradient = node.input_of_rank(1, rank);
  for (const AxisWindows& along : PoolWindows(node, shape)) {
    Value* lengths = Along(b, b.Cast(along.Lengths(b), gradient->dtype()), along.axis, rank);
    gradient = SumsAt(b, b.Div(gradient, lengths), along.Covering(b), along.axis);
  }
  return b.Refine(gradient, ElementsOf(shape));
}

// For each group of channels, the product of the input's patches and the result's gradient.
Value* FilterGrad(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t rank = ImageRank(node);
  Value* sizes = node.op() == "Conv3DBackpropFilter" ? b.ShapeOf(node.input(1)) : node.input(1);
  const std::optional<Ints> filter = StaticSizes(ElementsOf(b.Refine(sizes, Dims{rank})));
  if (!filter) Fail(ErrorKind::kNotStatic, "the shape of its filter must be known");
  if (ElementCount(*filter) == 0) FailInvalid("its filter is empty");
  Window window(node, Pick(*filter, Iota(0, rank - 2)), node.attr<Ints>("strides"));
  Value* x = node.input_of_rank(0, rank);
  Value* gradient = node.input_of_rank(2, rank);
  window.RequireOneMeaning(x->dims());
  if (window.channels_first) {
    x = b.Transpose(x, ToChannelsLast(rank));
    gradient = b.Transpose(gradient, ToChannelsLast(rank));
    window.channels_first = false;
  }
  std::vector<AxisWindows> windows;
  windows.reserve(window.size());
  for (int64_t i = 0; i < window.size(); ++i) {
    windows.push_back(WindowsAlong(b, window, b.ShapeOf(x), i));
  }
  Value* inputs = b.Vector({node.op().starts_with("Depthwise") ? 1 : (*filter)[rank - 2]});
  Value* groups = b.Div(b.Sizes(x, {rank - 1}), inputs);
  Value* outputs = b.Div(b.Sizes(gradient, {rank - 1}), groups);
  Value* rows = SizeBetween(b, gradient, 0, rank - 1);
  Value* places = b.Vector({ElementCount(window.kernel)});
  Value* patches =
      b.Reshape(FilledPatches(b, x, windows), b.Concat({rows, places, groups, inputs}));
  patches = b.Reshape(b.Transpose(patches, {2, 1, 3, 0}),
                      b.Concat({groups, b.Mul(places, inputs), rows}));
  gradient = b.Transpose(b.Reshape(gradient, b.Concat({rows, groups, outputs})), {1, 0, 2});
  return b.Reshape(b.Transpose(b.Op("MatMul", {patches, gradient}), {1, 0, 2}), *filter);
}

}  // namespace

void RegisterWindowGradients(Registry& registry) {
  registry.Add({"MaxPoolGrad", "MaxPoolGradV2"}, MaxPoolGrad);
  registry.Add("MaxPool3DGrad", MaxPool3DGrad);
  registry.Limit("MaxPool3DGrad", "equal maxima all get the gradient, as without oneDNN");
  registry.Add("MaxPoolGradWithArgmax", MaxPoolGradWithArgmax);
  registry.Add({"AvgPoolGrad", "AvgPool3DGrad"}, AvgPoolGrad);
  registry.ComputeHalvesInFloat32({"AvgPoolGrad", "AvgPool3DGrad"});
  const OpNames of_filters = {"Conv2DBackpropFilter", "Conv3DBackpropFilter",
                              "Conv3DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter"};
  registry.Add(of_filters, FilterGrad);
  registry.Limit(of_filters, "the filter's shape must be static");
}

}  // namespace tf2onnx
