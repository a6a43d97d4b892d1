// Ops that need each element ("place") of a sliding window. They gather those, one axis at a time.

#include "base/limits.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/nn/axis_windows.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

Window WindowOf(const NodeContext& node, std::string_view sizes, int64_t rank) {
  return {node, Window::SpatialPart(node, node.attr<Ints>(sizes), rank, "window"),
          node.attr<Ints>("strides")};
}

Value* Starts(Builder& b, const Window& window, Value* x, int64_t i) {
  return WindowsAlong(b, window, b.ShapeOf(x), i).Starts(b);
}

Value* Positions(Builder& b, const Window& window, Value* x, int64_t i) {
  return WindowsAlong(b, window, b.ShapeOf(x), i).Positions(b);
}

Value* NearestInside(Builder& b, const Window& window, Value* x, int64_t i, Value* positions) {
  if (!window.same) return positions;
  // Clamps in int32, as an int64 Min or Max would be legalized into several nodes.
  Value* last = b.Cast(b.Sub(b.Sizes(x, {1 + i}), 1), DType::kInt32);
  return b.Int64(b.Min(b.Max(b.Cast(positions, DType::kInt32), 0), last));
}

// [batch, windows..., places..., channels]. A place in the padding repeats the nearest pixel.
Value* Patches(Builder& b, const Window& window, Value* x) {
  Value* patches = x;
  for (int64_t i = window.size() - 1; i >= 0; --i) {
    patches = b.Gather(patches, NearestInside(b, window, x, i, Positions(b, window, x, i)), 1 + i);
  }
  return WindowsBeforePlaces(b, patches);
}

// Vision transformers cut their patches this way.
Value* ExtractPatches(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t rank = node.op() == "ExtractVolumePatches" ? 5 : 4;
  Window window = WindowOf(node, "ksizes", rank);
  window.dilations = Window::SpatialPart(node, node.attr_or("rates", Ints(rank, 1)), rank, "rates");
  Value* x = node.input_of_rank(0, rank);
  window.RequireOneMeaning(x->dims());
  if (window.same) {
    Value* planes = window.ToChannelsFirst(b, x);
    x = window.Restore(b, b.Pad(planes, window.RunTimePads(b, planes)));
    window.same = false;
  }
  Value* patches = Patches(b, window, x);
  Value* depth = b.Mul(b.Sizes(x, {rank - 1}), ElementCount(window.kernel));
  return b.Reshape(patches, b.Concat({b.Sizes(patches, Iota(0, rank - 1)), depth}));
}

constexpr int64_t kPlacesAxis = 3;

Value* PlaceOfLargest(Builder& b, Value* x) {
  return b.Op("ArgMax", {ToOrderable(b, x)}, {{"axis", kPlacesAxis}, {"keepdims", 0}});
}

// For wide integers, ArgMax is right where ReduceMax may not be.
Value* Largest(NodeContext& node, Value* x) {
  Builder& b = node.builder();
  if (IsFloat(x->dtype()) || HoldsExactly(DType::kInt32, x->dtype()) ||
      !node.target().Has(Quirk::kInexactIntegerExtremes)) {
    return b.Reduce("ReduceMax", x, {kPlacesAxis}, false);
  }
  Value* places = b.Unsqueeze(PlaceOfLargest(b, x), {kPlacesAxis});
  return b.Squeeze(b.Op("GatherElements", {x, places}, {{"axis", kPlacesAxis}}), {kPlacesAxis});
}

// Avoids MaxPool's indices, which in ONNX Runtime are wrong for a window with only the lowest
// value.
Values MaxPoolWithArgmax(NodeContext& node) {
  Builder& b = node.builder();
  const Window window = WindowOf(node, "ksize", 4);
  Value* x = node.input_of_rank(0, 4);
  Value* patches = Patches(b, window, x);
  patches =
      b.Reshape(patches, b.Concat({b.Sizes(patches, {0, 1, 2}),
                                   b.Vector({ElementCount(window.kernel)}), b.Sizes(x, {3})}));
  Value* place = PlaceOfLargest(b, patches);
  Value* down = b.Div(place, window.kernel[1]);
  const Values offsets = {down, b.Sub(place, b.Mul(down, window.kernel[1]))};

  Value* index = b.Scalar(DType::kInt64, 0);
  if (node.attr<bool>("include_batch_in_index")) {
    index = b.Unsqueeze(b.Iota(b.Sizes(x, {0})), {1, 2, 3});
  }
  for (const int64_t i : {0, 1}) {
    Value* position = b.Add(b.Unsqueeze(Starts(b, window, x, i), Iota(1, 3 - i)), offsets[i]);
    index = b.Add(b.Mul(index, b.Sizes(x, {1 + i})), NearestInside(b, window, x, i, position));
  }
  index = b.Add(b.Mul(index, b.Sizes(x, {3})), b.Iota(b.Sizes(x, {3})));
  Value* largest = Largest(node, patches);
  return {largest, b.Refine(b.Cast(index, node.output_dtype(1)), largest->type.shape)};
}

// One row of the filter at a time, so that memory grows with its width and not with its area.
Value* Dilation(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input_of_rank(0, 4);
  Value* filter = node.input_of_rank(1, 3);
  const std::optional<Ints> kernel = StaticSizes(Dims{filter->dim(0), filter->dim(1)});
  if (!kernel) Fail(ErrorKind::kNotStatic, "the height and width of its filter must be known");
  if ((*kernel)[0] > kMostUnrolledSteps)
    FailUnsupported("its filter has more than ", kMostUnrolledSteps, " rows");
  Window window(node, *kernel, node.attr<Ints>("strides"));
  window.dilations = Window::SpatialPart(node, node.attr<Ints>("rates"), 4, "rates");

  Value* columns = Positions(b, window, x, 1);
  Value* read_columns = NearestInside(b, window, x, 1, columns);
  Value* strips = b.Gather(x, read_columns, 2);
  Value* tops = Starts(b, window, x, 0);
  Value* lowest = IsFloat(x->dtype()) ? b.Scalar(x->dtype(), -LargestFinite(x->dtype()))
                                      : NeutralOf(b, "ReduceMax", x->dtype());
  Value* largest = lowest;
  for (int64_t i = 0; i < window.kernel[0]; ++i) {
    Value* rows = b.Add(tops, i * window.dilations[0]);
    Value* read_rows = NearestInside(b, window, x, 0, rows);
    Value* sums = b.Add(b.Gather(strips, read_rows, 1), b.Slice(filter, 0, i, i + 1));
    if (window.same) {
      Value* inside = b.And(b.Unsqueeze(b.Equal(rows, read_rows), {1, 2, 3}),
                            b.Unsqueeze(b.Equal(columns, read_columns), {2}));
      sums = b.Where(inside, sums, lowest);
    }
    largest = b.Max(largest, Largest(node, sums));
  }
  return largest;
}

}  // namespace

void RegisterPatches(Registry& registry) {
  registry.Add("Dilation2D", Dilation);
  registry.Limit("Dilation2D", "the filter needs a known size, and at most 1024 rows");
  registry.Add({"ExtractImagePatches", "ExtractVolumePatches"}, ExtractPatches);
  registry.Add("MaxPoolWithArgmax", MaxPoolWithArgmax);
}

}  // namespace tf2onnx
