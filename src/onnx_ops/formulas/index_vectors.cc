#include "onnx_ops/formulas/index_vectors.h"

#include "ir/axes.h"
#include "onnx_ops/formulas/running_totals.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

Value* RunningSums(Builder& b, Value* x) { return b.Op("CumSum", {x, b.Scalar(DType::kInt64, 0)}); }

// For each element, how many marks are set up to and including it, minus 1.
Value* LatestMarks(Builder& b, Value* marks) { return b.Sub(RunningSums(b, b.Int64(marks)), 1); }

// The length of a vector with a number for each axis, if it is known and not 0.
std::optional<int64_t> KnownRank(const Dim& length) {
  const bool is_rank = length.is_static() && length.value() > 0 && length.value() <= kMaxRank;
  return is_rank ? std::optional(length.value()) : std::nullopt;
}

// Row-major strides. They avoid ReduceProd, which is inexact past 2^53, as a sparse tensor can be
// that large.
Value* StridesOf(Builder& b, Value* sizes) {
  const std::optional<int64_t> rank = KnownRank(sizes->dim(0));
  if (!rank) return RunningProduct(b, sizes, 0, {.exclusive = true, .reverse = true});
  Values strides(*rank, b.Vector({1}));
  for (int64_t axis = *rank - 1; axis > 0; --axis) {
    strides[axis - 1] = b.Mul(strides[axis], b.Slice(sizes, 0, axis, axis + 1));
  }
  return b.Concat(strides);
}

}  // namespace

Value* RowCount(Builder& b, Value* x) { return b.Sizes(x, {0}); }

Value* RowNumbers(Builder& b, Value* x) { return b.Iota(RowCount(b, x)); }

Value* RowShape(Builder& b, Value* x) { return b.Slice(b.ShapeOf(x), 0, 1, kToTheEnd); }

Value* AsRows(Builder& b, Value* x, int64_t axes) {
  if (axes == 0) return b.Unsqueeze(x, {0});
  if (axes == 1) return x;
  if (axes > x->rank()) FailInvalid(ToString(x->type), " has fewer than ", axes, " axes");
  if (axes == x->rank()) return b.Reshape(x, Ints{-1});
  Value* count = b.Reduce("ReduceProd", b.Sizes(x, Iota(0, axes)), {0}, true);
  return b.Reshape(x, b.Concat({count, b.Sizes(x, Iota(axes, x->rank()))}));
}

Value* PerRow(Builder& b, Value* values, const Value* rows) {
  return b.Unsqueeze(values, Iota(values->rank(), rows->rank()));
}

Value* RowsBetween(Builder& b, Value* x, Value* begin, Value* end) {
  return b.Slice(x, begin, end, {0});
}

Value* TruePositions(Builder& b, Value* flags) {
  const Tensor* known = flags->constant();
  if (known == nullptr || !known->is_small()) return b.Squeeze(b.Op("NonZero", {flags}), {0});
  const Ints is_true = known->ToInts();
  Ints positions = Iota(0, known->size());
  std::erase_if(positions, [&](int64_t position) { return is_true[position] == 0; });
  return b.Vector(positions);
}

Value* CountToHold(Builder& b, Value* positions) {
  return b.Add(b.Reduce("ReduceMax", b.Concat({positions, b.Vector({-1})}), {0}, true), 1);
}

Value* RisingOrder(Builder& b, Value* keys) {
  const Values sorted =
      b.MultiOp("TopK", {keys, RowCount(b, keys)}, {{"axis", 0}, {"largest", 0}}, 2);
  return b.Refine(sorted[1], keys->type.shape);
}

Runs RunsOf(Builder& b, Value* ids) {
  Value* previous = b.Slice(b.Concat({b.Vector({-1}), ids}), 0, 0, -1);
  Value* is_start = b.Refine(b.Not(b.Equal(ids, previous)), ids->type.shape);
  Value* starts = TruePositions(b, is_start);
  return {starts, b.Sub(RowNumbers(b, ids), b.Gather(starts, LatestMarks(b, is_start)))};
}

Value* SplitsOf(Builder& b, Value* lengths) {
  return RunningSums(b, b.Concat({b.Vector({0}), lengths}));
}

RaggedPositions PositionsWithin(Builder& b, Value* splits) {
  Value* total = b.Gather(splits, b.Vector({-1}));
  Value* filled_rows =
      TruePositions(b, b.Less(b.Slice(splits, 0, 0, -1), b.Slice(splits, 0, 1, kToTheEnd)));
  Value* starts = b.Gather(splits, filled_rows);
  Value* marks = b.Op("ScatterElements", {b.Expand(b.Scalar(DType::kInt64, 0), total), starts,
                                          b.Expand(b.Scalar(DType::kInt64, 1), b.ShapeOf(starts))});
  Value* rows = b.Gather(filled_rows, LatestMarks(b, marks));
  return {rows, b.Sub(RowNumbers(b, rows), b.Gather(splits, rows))};
}

UniqueElements FindUnique(Builder& b, Value* x, UniqueOrder order) {
  Attributes attributes = {{"sorted", int64_t{order == UniqueOrder::kRising}}};
  if (x->rank() > 1) attributes.Set("axis", 0);
  const Values found = b.MultiOp("Unique", {x}, attributes, 4);
  Value* firsts = b.Refine(found[1], Dims(1));
  return {.values = found[0],
          .firsts = firsts,
          .counts = b.Refine(found[3], firsts->type.shape),
          .codes = b.Refine(found[2], Dims{x->dim(0)})};
}

Value* AsCoordinates(Builder& b, const Values& columns) {
  Values matrices;
  for (Value* column : columns) matrices.push_back(b.Unsqueeze(column, Iota(column->rank(), 2)));
  return b.Concat(matrices, 1);
}

Value* ColumnOf(Builder& b, Value* coordinates, int64_t column) {
  return b.Gather(coordinates, b.Scalar(DType::kInt64, column), 1);
}

// Avoids a MatMul with the strides, which fails in ONNX Runtime if there are no rows.
Value* OffsetsOf(Builder& b, Value* coordinates, Value* sizes) {
  if (coordinates->dim(1).Is(1)) return b.Squeeze(coordinates, {1});
  const std::optional<int64_t> rank = KnownRank(coordinates->dim(1));
  if (!rank) return b.Reduce("ReduceSum", b.Mul(coordinates, StridesOf(b, sizes)), {1}, false);
  Value* offsets = ColumnOf(b, coordinates, 0);
  for (int64_t axis = 1; axis < *rank; ++axis) {
    Value* size = b.Slice(sizes, 0, axis, axis + 1);
    offsets = b.Add(b.Mul(offsets, size), ColumnOf(b, coordinates, axis));
  }
  return offsets;
}

Value* PointCount(Builder& b, Value* sizes) {
  return b.Slice(StridesOf(b, b.Concat({b.Vector({1}), sizes})), 0, 0, 1);
}

Value* CoordinatesOf(Builder& b, Value* offsets, Value* sizes) {
  // ONNX Runtime rejects a divisor of 0 even where there is nothing to divide.
  sizes = b.Max(sizes, 1);
  return b.Binary("Mod", b.Div(b.Unsqueeze(offsets, {1}), StridesOf(b, sizes)), sizes);
}

Value* IndexedSizes(Builder& b, Value* x, Value* coordinates) {
  return RowsBetween(b, b.ShapeOf(x), b.Vector({0}),
                     b.Sizes(coordinates, {coordinates->rank() - 1}));
}

Value* AreInside(Builder& b, Value* coordinates, Value* x) {
  Value* fits =
      b.And(b.Less(-1, coordinates), b.Less(coordinates, IndexedSizes(b, x, coordinates)));
  return b.Equal(b.Reduce("ReduceSum", b.Int64(b.Not(fits)), {coordinates->rank() - 1}, false), 0);
}

}  // namespace tf2onnx
