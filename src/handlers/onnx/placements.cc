// Ops that put elements at their places in a larger tensor.
#include "handlers/onnx/arguments.h"
#include "handlers/onnx/image_samples.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/opaque_ops.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx {
namespace {

// Reduces the rows that have the same place, in a result with a row for each point of `sizes`.
Value* ReducedByPlace(Builder& b, std::string_view op, Value* rows, Value* places, Value* sizes) {
  Value* count = b.Reduce("ReduceProd", sizes, {0}, /*keep_dims=*/false);
  Dims dims = rows->dims();
  const std::optional<Ints> known = ConstantInts(count);
  if (known && (known->at(0) < 0 || known->at(0) > INT32_MAX))
    FailInvalid("its result would have ", known->at(0), " places");
  dims[0] = known ? Dim(known->at(0)) : Dim();
  places = b.Refine(b.Cast(AsVector(b, places), DType::kInt32), Dims{rows->dim(0)});
  return Opaque(b, op, {rows, places, b.Cast(count, DType::kInt32)}, {rows->dtype(), dims});
}

Value* Col2Im(NodeContext& node) {
  Builder& b = node.builder();
  Value* columns = b.Refine(node.input(0), Dims(3));
  Value* sizes = node.input(1);
  Value* block = node.input(2);
  const int64_t axes = LengthOf(sizes);
  if (LengthOf(block) != axes || axes > kMaxRank) FailInvalid("its blocks don't fit its image");
  if (!IsFloat(columns->dtype()) && !IsInteger(columns->dtype()))
    FailUnsupported("it can't add ", NameOf(columns->dtype()));
  const SlidingWindow window(node.source().attributes, Ints(axes, 1), axes + 2);
  const auto [begins, ends] = window.PadsFor(b, columns);
  Value* padded = b.Add(sizes, b.Add(begins, ends));
  Value* extents = b.Add(b.Mul(b.Sub(block, 1), b.Vector(window.dilations)), 1);
  Value* counts = b.Add(DividedSizes(b, b.Sub(padded, extents), window.strides), 1);
  // Row-major places in the padded image: of each element within a block, and of each block.
  Value* within = b.Vector({0});
  Value* corners = within;
  for (int64_t i = 0; i < axes; ++i) {
    Value* size = b.Slice(padded, 0, i, i + 1);
    within = b.Add(b.Mul(within, size), b.Mul(CoordinatesAlong(b, block, i), window.dilations[i]));
    corners = b.Add(b.Mul(corners, size), b.Mul(CoordinatesAlong(b, counts, i), window.strides[i]));
  }
  const auto int32 = [&](Value* x) { return b.Cast(x, DType::kInt32); };
  Value* places = b.Add(b.Unsqueeze(int32(within), {1}), int32(corners));
  Value* batch = b.Sizes(columns, {0});
  Value* channels = b.Int64(b.Div(int32(b.Sizes(columns, {1})), int32(b.Sizes(within, {0}))));
  Value* planes =
      b.Reshape(columns, b.Concat({b.Mul(batch, channels), SizeBetween(b, places, 0, 2)}));
  Value* sums = ReducedByPlace(b, "SegmentSum", b.Transpose(planes, {1, 0}), places, padded);
  Value* image = b.Reshape(b.Transpose(sums, {1, 0}), b.Concat({batch, channels, padded}));
  return b.Slice(image, begins, b.Add(begins, sizes), window.SpatialAxes());
}

Value* MaxUnpool(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const SlidingWindow window(node.source().attributes, node.attr<Ints>("kernel_shape"), x->rank());
  Value* shape = node.optional_input(2);
  if (shape == nullptr) {
    const auto [begins, ends] = window.PadsFor(b, x);
    Value* spans = b.Mul(b.Sub(b.Sizes(x, window.SpatialAxes()), 1), b.Vector(window.strides));
    shape = b.Concat(
        {b.Sizes(x, {0, 1}), b.Sub(b.Add(spans, b.Vector(window.kernel)), b.Add(begins, ends))});
  }
  if (LengthOf(shape) != x->rank()) FailInvalid("its output_shape does not fit its input");
  // Elements are numbered from 1, and the last one for a place wins. Number 0 is the filling.
  Value* elements = AsVector(b, x);
  Value* numbers = b.Cast(b.Add(b.Iota(SizeAlong(b, elements, 0)), 1), DType::kInt32);
  Value* winners = b.Max(ReducedByPlace(b, "SegmentMax", numbers, node.input(1), shape), 0);
  elements = PaddedFrom(b, elements, 0, b.Vector({1}), b.Vector({0}));
  return b.Reshape(b.Gather(elements, winners), shape);
}

Value* TensorScatter(NodeContext& node) {
  Builder& b = node.builder();
  Value* cache = node.input(0);
  const int64_t axis = node.axis();
  const int64_t rank = cache->rank();
  const auto& mode = node.attr<std::string>("mode");
  if (axis == 0) FailInvalid("it can't write along the batch");
  if (!IsOneOf(mode, {"linear", "circular"})) FailInvalid("its mode is '", mode, "'");
  Dims dims = cache->dims();
  dims[axis] = Dim();
  Value* update = b.Refine(node.input(1), dims);
  Value* room = SizeAlong(b, cache, axis);
  Value* length = SizeAlong(b, update, axis);
  // For each place of the cache, the place of the update that may go there.
  Value* sources = b.Iota(room);
  if (Value* starts = node.optional_input(2))
    sources = b.Sub(sources, Along(b, b.Refine(starts, Dims{cache->dim(0)}), 0, axis + 1));
  if (mode == "circular") sources = b.Binary("Mod", sources, room);
  Value* is_new = b.And(b.Less(-1, sources), b.Less(sources, length));

  const auto as_rows = [&](Value* x) {
    return b.Reshape(x,
                     b.Concat({SizeBetween(b, x, 0, axis + 1), b.Sizes(x, Iota(axis + 1, rank))}));
  };
  Value* old_rows = as_rows(cache);
  Value* sequences = b.Reshape(b.Iota(SizeBetween(b, cache, 0, axis)),
                               b.Concat({b.Sizes(cache, Iota(0, axis)), b.Vector({1})}));
  Value* fresh = b.Add(b.Add(b.Mul(sequences, length), SizeAlong(b, old_rows, 0)), sources);
  Value* rows = b.Where(is_new, fresh, b.Add(b.Mul(sequences, room), b.Iota(room)));
  return b.Refine(b.Gather(b.Concat({old_rows, as_rows(update)}), rows), cache->dims());
}

}  // namespace

void RegisterOnnxPlacements(Registry& registry) {
  registry.Add("Col2Im", Col2Im);
  registry.ComputeHalvesInFloat32("Col2Im");
  registry.LimitIn(Runtime::kLiteRt, "Col2Im", "no int64");
  registry.Add("MaxUnpool", MaxUnpool);
  registry.Add("TensorScatter", TensorScatter);
}

}  // namespace tf2onnx
