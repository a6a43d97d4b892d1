// RoiAlign and MaxRoiPool. Both divide each box into bins, and reduce some weighted pixels in each.
// One step reads one pixel for every bin of every box, so no tensor is larger than the result.
#include "handlers/onnx/arguments.h"
#include "handlers/onnx/image_samples.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// What the bins read along one axis. Both are floats, [taps, boxes, bins].
struct BinTaps {
  Value* pixels;
  Value* weights;
};

// One axis of all boxes.
struct BoxSpans {
  // [boxes, 1].
  Value* begins;
  Value* ends;
  int64_t bins;
  // Of the image, as a float.
  Value* size;
};

// 0, 1, 2 and so on as floats, along the first of `rank` axes.
Value* Counting(Builder& b, Value* count, DType dtype, int64_t rank) {
  return Along(b, b.Cast(b.Iota(count), dtype), 0, rank);
}

Value* MostOfAll(Builder& b, Value* counts) {
  return b.Max(b.Reduce("ReduceMax", counts, {0, 1}, /*keep_dims=*/false), 1);
}

// Replaces NaN, and what a float can't count up to, by 0.
Value* Countable(Builder& b, Value* x) { return b.Where(b.Less(b.Op("Abs", {x}), 0x1p24), x, 0); }

BinTaps AlignedTaps(const NodeContext& node, const BoxSpans& spans, bool is_average,
                    bool is_half_pixel) {
  Builder& b = node.builder();
  const DType dtype = spans.size->dtype();
  const int64_t ratio = node.attr<int64_t>("sampling_ratio");
  Value* begins = is_half_pixel ? b.Sub(spans.begins, 0.5) : spans.begins;
  Value* extents =
      is_half_pixel ? b.Sub(b.Sub(spans.ends, 0.5), begins) : b.Max(b.Sub(spans.ends, begins), 1);
  Value* bin = b.Div(extents, spans.bins);
  Value* counts = ratio > 0 ? b.Scalar(dtype, ratio) : Countable(b, b.Op("Ceil", {bin}));
  Value* most = ratio > 0 ? b.Scalar(DType::kInt64, ratio) : b.Int64(MostOfAll(b, counts));
  Value* divisors = b.Max(counts, 1);

  // A box with fewer samples than the others repeats its last, which an average leaves out.
  Value* steps = Counting(b, most, dtype, 3);
  Value* within = b.Div(b.Mul(b.Add(b.Min(steps, b.Sub(counts, 1)), 0.5), bin), divisors);
  Value* starts = b.Add(begins, b.Mul(Counting(b, b.Vector({spans.bins}), dtype, 1), bin));
  Value* places = b.Add(starts, within);
  Value* inside =
      b.And(b.Binary("LessOrEqual", -1, places), b.Binary("LessOrEqual", places, spans.size));
  Value* shares = b.Cast(b.And(inside, b.Less(is_average ? Operand(steps) : 0, counts)), dtype);
  if (is_average) shares = b.Div(shares, divisors);
  Value* last = b.Sub(spans.size, 1);
  places = b.Where(b.Less(0, places), b.Min(places, last), 0);
  Value* below = b.Op("Floor", {places});

  if (ratio > 0 || !is_average) {
    Value* past = b.Sub(places, below);
    return {b.Concat({below, b.Min(b.Add(below, 1), last)}),
            b.Concat({b.Mul(shares, b.Sub(1, past)), b.Mul(shares, past)})};
  }
  // These samples are at most a pixel apart, so n of them share n + 1 pixels.
  Value* pixels = b.Add(b.Slice(below, 0, 0, 1),
                        Counting(b, b.Min(b.Add(most, 1), b.Int64(spans.size)), dtype, 3));
  Value* distances = b.Op("Abs", {b.Sub(b.Unsqueeze(pixels, {1}), places)});
  Value* weights = b.Mul(b.Max(b.Sub(1, distances), 0), shares);
  return {b.Min(pixels, last), b.Reduce("ReduceSum", weights, {1}, /*keep_dims=*/false)};
}

// Each whole pixel of a bin. An empty bin has weights of 0.
BinTaps WholeTaps(Builder& b, const BoxSpans& spans) {
  const DType dtype = spans.size->dtype();
  const auto rounded = [&](Value* x) {
    x = Countable(b, x);
    return NegatedWhere(b, b.Less(x, 0), RoundHalfUpExactly(b, b.Op("Abs", {x})));
  };
  Value* begins = rounded(spans.begins);
  Value* bin = b.Div(b.Max(b.Add(b.Sub(rounded(spans.ends), begins), 1), 1), spans.bins);
  Value* numbers = Counting(b, b.Vector({spans.bins}), dtype, 1);
  const auto edges = [&](std::string_view rounding, Value* counts) {
    return b.Min(b.Max(b.Add(b.Op(rounding, {b.Mul(counts, bin)}), begins), 0), spans.size);
  };
  Value* firsts = edges("Floor", numbers);
  Value* limits = edges("Ceil", b.Add(numbers, 1));
  Value* steps = Counting(b, MostOfAll(b, b.Sub(limits, firsts)), dtype, 3);
  Value* pixels = b.Max(b.Min(b.Add(firsts, steps), b.Sub(limits, 1)), 0);
  return {pixels, b.Expand(b.Cast(b.Less(firsts, limits), dtype), b.ShapeOf(pixels))};
}

struct BoxPooling {
  // [boxes, 4]: left, top, right and bottom.
  Value* boxes;
  // For each box, the number of its image.
  Value* owners;
  // The height and the width of a result.
  Ints bins;
  bool is_average;
  std::function<BinTaps(const BoxSpans&)> taps_of;
};

// The result is [boxes, height, width, channels].
Value* ReducedBins(Builder& b, Value* images, const BoxPooling& pooling) {
  const auto taps_along = [&](int64_t axis, int64_t column) {
    return pooling.taps_of({b.Slice(pooling.boxes, 1, column, column + 1),
                            b.Slice(pooling.boxes, 1, column + 2, column + 3),
                            pooling.bins[axis - 2],
                            b.Cast(SizeAlong(b, images, axis), images->dtype())});
  };
  const auto int32 = [&](Value* x) { return b.Cast(x, DType::kInt32); };
  const BinTaps down = taps_along(2, 1);
  const BinTaps across = taps_along(3, 0);
  Value* tops = b.Mul(b.Unsqueeze(int32(pooling.owners), {1}), int32(SizeAlong(b, images, 2)));
  Value* rows = b.Mul(b.Add(int32(down.pixels), tops), int32(SizeAlong(b, images, 3)));
  Value* columns = int32(across.pixels);
  Value* table = PixelRows(b, images);
  Value* per_row = SizeAlong(b, columns, 0);

  const auto step = [&](Builder& in, Value* turn, const Values& carried) {
    Value* number = in.Cast(turn, DType::kInt32);
    Value* count = in.Cast(per_row, DType::kInt32);
    Value* i = in.Div(number, count);
    Value* j = in.Sub(number, in.Mul(i, count));
    const auto outer = [&](std::string_view op, Value* of_rows, Value* of_columns) {
      Value* left = in.Unsqueeze(in.Gather(of_rows, i), {2});
      return in.Binary(op, left, in.Unsqueeze(in.Gather(of_columns, j), {1}));
    };
    Value* pixels = in.Gather(table, outer("Add", rows, columns));
    Value* term = in.Mul(pixels, in.Unsqueeze(outer("Mul", down.weights, across.weights), {3}));
    Value* total = in.Binary(pooling.is_average ? "Add" : "Max", carried[0], term);
    return LoopStep{{in.Refine(total, carried[0]->dims())}};
  };
  Value* shape =
      b.Concat({b.Sizes(pooling.boxes, {0}), b.Vector(pooling.bins), b.Sizes(images, {1})});
  Value* start = b.Expand(b.Scalar(images->dtype(), pooling.is_average ? 0 : -kInfinity), shape);
  // LiteRT reuses the memory of a tensor only if its size is fixed, or in a loop.
  const int64_t most_unrolled = StaticSizes(start->type.shape) ? 16 : 1;
  return RepeatSteps(b, b.Mul(SizeAlong(b, rows, 0), per_row), {start}, step, most_unrolled)[0];
}

Value* PooledBoxes(const NodeContext& node, BoxPooling pooling) {
  Builder& b = node.builder();
  const auto fits = [](int64_t count) { return count > 0 && count <= INT32_MAX; };
  if (pooling.bins.size() != 2 || !std::ranges::all_of(pooling.bins, fits))
    FailInvalid("its results can't be ", ToString(pooling.bins));
  Value* images = b.Refine(node.input(0), Dims(4));
  const Dim count = pooling.boxes->dim(0);
  pooling.boxes = b.Mul(pooling.boxes, node.attr<float>("spatial_scale"));
  pooling.owners = b.Refine(pooling.owners, Dims{count});
  // A detector may find nothing. A spare box then keeps the kernels from seeing empty tensors.
  const bool may_be_empty = !count.is_static() || count.Is(0);
  for (Value** each : {&pooling.boxes, &pooling.owners}) {
    if (may_be_empty) *each = PaddedFrom(b, *each, 0, b.Vector({0}), b.Vector({1}));
  }
  Value* y = ReducedBins(b, images, pooling);
  if (may_be_empty) y = b.RefineAxis(b.Slice(y, 0, 0, -1), 0, count);
  return b.Transpose(y, ToChannelsFirst(4));
}

Value* RoiAlign(NodeContext& node) {
  const auto& mode = node.attr<std::string>("mode");
  const auto mapping =
      node.attr_or<std::string>("coordinate_transformation_mode", "output_half_pixel");
  const int64_t ratio = node.attr<int64_t>("sampling_ratio");
  if (!IsOneOf(mode, {"avg", "max"})) FailInvalid("its mode is '", mode, "'");
  if (!IsOneOf(mapping, {"half_pixel", "output_half_pixel"}))
    FailInvalid("its coordinate mode is '", mapping, "'");
  if (ratio < 0 || ratio > INT16_MAX) FailInvalid("its sampling_ratio is ", ratio);
  const auto taps_of = [&](const BoxSpans& spans) {
    return AlignedTaps(node, spans, mode == "avg", mapping == "half_pixel");
  };
  return PooledBoxes(
      node, {.boxes = node.builder().Refine(node.input(1), Dims{Dim(), 4}),
             .owners = node.input(2),
             .bins = {node.attr<int64_t>("output_height"), node.attr<int64_t>("output_width")},
             .is_average = mode == "avg",
             .taps_of = taps_of});
}

Value* MaxRoiPool(NodeContext& node) {
  Builder& b = node.builder();
  Value* rows = b.Refine(node.input(1), Dims{Dim(), 5});
  return PooledBoxes(node, {.boxes = b.Slice(rows, 1, 1, 5),
                            .owners = b.Squeeze(b.Slice(rows, 1, 0, 1), {1}),
                            .bins = node.attr<Ints>("pooled_shape"),
                            .is_average = false,
                            .taps_of = [&](const BoxSpans& spans) { return WholeTaps(b, spans); }});
}

}  // namespace

void RegisterOnnxBoxPools(Registry& registry) {
  registry.Add("RoiAlign", RoiAlign);
  registry.Add("MaxRoiPool", MaxRoiPool);
  registry.ComputeHalvesInFloat32({"MaxRoiPool", "RoiAlign"});
}

}  // namespace tf2onnx
