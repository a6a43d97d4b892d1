#include "handlers/registry.h"
#include "handlers/tensorflow/nn/axis_windows.h"
#include "ir/axes.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/slice_bounds.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// Pads explicitly, in a way that affects neither the maximum nor the average.
Value* PoolWithRunTimePads(Builder& b, const Window& window, const std::string& op, Value* x) {
  Value* pads = window.RunTimePads(b, x);
  const auto pool = [&](Value* input, Value* fill) {
    return b.Op(op, {b.Pad(input, pads, fill)}, window.AttributesWithPads({}));
  };
  if (op == "MaxPool") return pool(x, NeutralOf(b, "ReduceMax", x->dtype()));
  Value* plane = b.Concat({b.Vector({1, 1}), b.Sizes(x, Iota(2, x->rank()))});
  return b.Div(pool(x, nullptr), pool(b.Expand(b.Scalar(x->dtype(), 1), plane), nullptr));
}

// The maximum of each group of channels. The input stays channels-last, so ONNX takes the channels
// for a spatial axis.
Value* PoolAcrossChannels(NodeContext& node, const Ints& sizes, const Ints& strides) {
  const int64_t group = sizes.back();
  if (sizes != Ints{1, 1, 1, group} || strides != sizes) {
    FailUnsupported("a window across the channels must equal its strides, and span no other axis");
  }
  Value* x = node.input_of_rank(0, 4);
  if (x->dim(3).is_static() && x->dim(3).value() % group != 0) {
    FailInvalid(x->dim(3).value(), " channels have no groups of ", group);
  }
  const Ints window = {1, group};
  return node.builder().Op("MaxPool", {x}, {{"kernel_shape", window}, {"strides", window}});
}

// Cuts the result to nothing where the input is shorter than the window. Only free sizes need this,
// as the builder rejects a static size that is too short.
Value* WithoutPartialWindows(Builder& b, const Window& window, Value* x, Value* y) {
  Ints axes;
  Ints margins;
  for (int64_t i = 0; i < window.size(); ++i) {
    const int64_t margin = window.kernel[i] - 1 - window.pads[i] - window.pads[window.size() + i];
    if (x->dim(2 + i).is_static() || window.strides[i] == 1 || margin <= 0) continue;
    axes.push_back(2 + i);
    margins.push_back(margin);
  }
  if (axes.empty()) return y;
  Value* room = b.Sub(b.Sizes(x, axes), b.Vector(margins));
  return b.Refine(b.Slice(y, b.Vector(Ints(axes.size(), 0)), room, axes), y->type.shape);
}

// Each round takes the maximum with a shifted copy, which doubles the length that an element
// covers.
Value* MaximaByDoubling(Builder& outer, Value* x, const AxisWindows& along) {
  // Padding beyond the size of the input changes no maximum, so it is left out.
  Value* last_start = outer.Sub(outer.Mul(outer.Sub(along.count, 1), along.stride), along.before);
  Value* after = outer.Max(outer.Sub(outer.Add(last_start, along.kernel), along.size), 0);
  const Values pads = {outer.Min(along.before, along.size), outer.Min(after, along.size)};
  Value* left_out = outer.Sub(outer.Add(along.before, after), outer.Add(pads[0], pads[1]));
  Value* kernel = outer.Sub(along.kernel, left_out);
  Dims dims = x->dims();
  dims[along.axis] = Dim();
  x = PaddedFrom(outer, x, along.axis, pads[0], pads[1], NeutralOf(outer, "ReduceMax", x->dtype()));

  const LoopBody round = [&](Builder& b, Value* /*iteration*/, const Values& carried) {
    Value* shift = b.Min(carried[1], b.Sub(kernel, carried[1]));
    Value* early = b.Slice(carried[0], b.Vector({0}), b.Sub(0, shift), {along.axis});
    Value* late = b.Slice(carried[0], shift, b.Vector({kToTheEnd}), {along.axis});
    Value* covered = b.Add(carried[1], shift);
    return LoopStep{.carried = {b.Refine(b.Max(early, late), dims), covered},
                    .goes_on = b.Less(covered, kernel)};
  };
  const LoopStart start = {.carried = {outer.Refine(x, dims), outer.Vector({1})},
                           .condition = outer.Less(1, kernel)};
  x = outer.Slice(BuildLoop(outer, start, round)[0], outer.Vector({0}), outer.Vector({kToTheEnd}),
                  {along.axis}, along.stride);
  if (const Dim count = ElementsOf(along.count)->at(0); count.IsNonNegative())
    dims[along.axis] = count;
  return outer.Refine(x, dims);
}

Value* PoolWithRunTimeWindow(NodeContext& node) {
  Builder& b = node.builder();
  Window::IsChannelsFirst(node);  // Refuses the other formats.
  Value* x = node.input_of_rank(0, 4);
  Value* y = ToOrderable(b, x);
  for (const AxisWindows& along : RunTimeWindows(node, b.ShapeOf(x))) {
    y = MaximaByDoubling(b, y, along);
  }
  return FromOrderable(b, y, x->dtype());
}

Value* Pool(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t rank = node.op().ends_with("3D") ? 5 : 4;
  const bool from_inputs = node.op() == "MaxPoolV2";
  if (from_inputs &&
      (node.input(1)->constant() == nullptr || node.input(2)->constant() == nullptr)) {
    return PoolWithRunTimeWindow(node);
  }
  const Ints sizes = from_inputs ? node.ConstantInts(1, "window") : node.attr<Ints>("ksize");
  const Ints strides = from_inputs ? node.ConstantInts(2, "strides") : node.attr<Ints>("strides");
  const bool takes_maximum = node.op().starts_with("Max");
  if (takes_maximum && rank == 4 && sizes.size() == 4 && sizes[3] > 1 &&
      !Window::IsChannelsFirst(node)) {
    return PoolAcrossChannels(node, sizes, strides);
  }
  Window window(node, Window::SpatialPart(node, sizes, rank, "window"), strides);
  Value* x = node.input_of_rank(0, rank);
  window.RequireOneMeaning(x->dims());
  window.DropAddedAxis(x);
  x = window.ToChannelsFirst(b, x);

  const std::string op = takes_maximum ? "MaxPool" : "AveragePool";
  const std::optional<Attributes> attributes = window.AttributesFor(x);
  Value* y = attributes ? b.Op(op, {x}, *attributes) : PoolWithRunTimePads(b, window, op, x);
  // TensorFlow's float32 MaxPool rejects an input shorter than the window, so it needs no guard.
  const bool takes_short_inputs = !window.same && !(takes_maximum && x->dtype() == DType::kFloat32);
  if (takes_short_inputs && node.target().Has(Quirk::kPoolKeepsPartialWindow))
    y = WithoutPartialWindows(b, window, x, y);
  return window.Restore(b, y);
}

}  // namespace

void RegisterPools(Registry& registry) {
  registry.Add({"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", "MaxPoolV2"}, Pool);
}

}  // namespace tf2onnx
