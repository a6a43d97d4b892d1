#include "onnx_ops/formulas/indexed_windows.h"

#include <algorithm>

#include "ir/axes.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/axis_lists.h"
#include "onnx_ops/formulas/dynamic_slices.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// An axis of the operand is its own label. The batch axes of the indices have the labels after
// those.
struct Indexing {
  // [batch..., a column for each of `axes`].
  Value* starts;
  Ints axes;
  Ints batch;
  // The operand's axes that a window has, and those that it lacks.
  Ints kept;
  Ints dropped;
  // The labels of the gathered result, or of the updates.
  Ints order;
};

Ints PlacesIn(const Ints& all, const Ints& wanted) { return Labelled{nullptr, all}.AxesOf(wanted); }

Ints InterleavedLabels(const Indexing& indexing, const Ints& window_axes) {
  const int64_t rank = std::ssize(indexing.batch) + std::ssize(indexing.kept);
  RequireDistinctAxes(window_axes, rank, "window axes");
  if (window_axes.size() != indexing.kept.size() || !std::ranges::is_sorted(window_axes)) {
    FailInvalid("its window axes ", ToString(window_axes), " are not ", indexing.kept.size(),
                " rising axes");
  }
  const Ints places = Chained({window_axes, Without(Iota(0, rank), window_axes)});
  return Pick(Chained({indexing.kept, indexing.batch}), Inverse(places));
}

Indexing ReadIndices(Builder& b, const Value* x, Value* indices, const IndexingDimensions& given) {
  const int64_t rank = x->rank();
  if (rank == 0) FailUnsupported("its operand is a scalar");
  if (!IsInteger(indices->dtype())) FailInvalid("its indices are ", ToString(indices->type));
  Indexing indexing = {.axes = Chained({given.indexed, given.operand_batch}),
                       .dropped = Chained({given.collapsed, given.operand_batch})};
  RequireDistinctAxes(indexing.axes, rank, "indexed axes");
  RequireDistinctAxes(indexing.dropped, rank, "collapsed axes");
  if (given.vector_axis == indices->rank()) indices = b.Unsqueeze(indices, {indices->rank()});
  RequireDistinctAxes(Chained({given.indices_batch, {given.vector_axis}}), indices->rank(),
                      "axes of the indices");
  if (given.indices_batch.size() != given.operand_batch.size())
    FailInvalid("its operand and its indices differ in their batch axes");
  indices = b.RefineAxis(b.Int64(indices), given.vector_axis, std::ssize(given.indexed));
  indices = b.Transpose(indices, MovingLast(given.vector_axis, indices->rank()));

  const int64_t batch_rank = indices->rank() - 1;
  const auto as_column = [&](Value* numbers) {
    return b.Expand(numbers, b.Concat({b.Sizes(indices, Iota(0, batch_rank)), b.Vector({1})}));
  };
  Values columns = {indices};
  for (int64_t axis : given.indices_batch) {
    if (axis > given.vector_axis) --axis;
    columns.push_back(as_column(Along(b, b.Iota(b.Sizes(indices, {axis})), axis, batch_rank + 1)));
  }
  if (indexing.axes.empty()) {
    indexing.axes = {0};
    columns = {as_column(b.Scalar(DType::kInt64, 0))};
  }
  indexing.starts = b.Concat(columns, batch_rank);
  indexing.batch = Iota(rank, rank + batch_rank);
  indexing.kept = Without(Iota(0, rank), indexing.dropped);
  indexing.order = InterleavedLabels(indexing, given.window_axes);
  return indexing;
}

}  // namespace

Value* GatherWindows(Builder& b, Value* x, Value* indices, Value* sizes,
                     const IndexingDimensions& dimensions) {
  const Indexing indexing = ReadIndices(b, x, indices, dimensions);
  const int64_t rank = x->rank();
  const int64_t last = std::ssize(indexing.batch);
  sizes = NumberPerAxis(b, sizes, rank);
  Dims known = KnownNumbers(sizes);
  const Ints partial = PartlyCoveredAxes(x, known);
  known = SizesAmong(known);
  for (const int64_t axis : indexing.dropped) {
    if (known[axis].is_static() && known[axis].value() > 1)
      FailInvalid("it collapses an axis of size ", known[axis].value());
  }

  // Where a window covers an axis, it starts at 0 whatever the index.
  Ints axes = Common(partial, indexing.axes);
  if (axes.empty()) axes = {indexing.axes[0]};
  const Ints others = Without(Iota(0, rank), axes);
  const Ints cut = Common(others, partial);
  Value* starts = b.Gather(indexing.starts, b.Vector(PlacesIn(indexing.axes, axes)), last);
  const Ints spanned = Without(axes, indexing.dropped);
  Value* points = PointsOfWindows(b, ClampedStarts(b, x, axes, starts, sizes),
                                  PlacesIn(axes, spanned), b.Gather(sizes, b.Vector(spanned)));
  x = b.Slice(x, b.Vector(Ints(cut.size())), b.Gather(sizes, b.Vector(cut)), cut);

  Labelled y;
  if (axes.size() == 1) {
    y = {b.Gather(x, b.Squeeze(points, {points->rank() - 1}), axes[0]),
         Chained({Iota(0, axes[0]), indexing.batch, spanned, Iota(axes[0] + 1, rank)})};
  } else {
    y = {b.Op("GatherND", {b.Transpose(x, Chained({axes, others})), points}),
         Chained({indexing.batch, spanned, others})};
  }
  y = {b.Squeeze(y.value, y.AxesOf(Common(others, indexing.dropped))),
       Without(y.labels, indexing.dropped)};
  known.insert(known.end(), starts->dims().begin(), starts->dims().end() - 1);
  return b.Refine(y.InOrder(b, indexing.order), Pick(known, indexing.order));
}

ScatteredRows RowsOfScatter(Builder& b, Value* x, Value* indices, Value* updates,
                            const IndexingDimensions& dimensions) {
  const Indexing indexing = ReadIndices(b, x, indices, dimensions);
  const int64_t batch_rank = std::ssize(indexing.batch);
  Dims expected(indexing.order.size());
  const Ints batch_axes = PlacesIn(indexing.order, indexing.batch);
  for (int64_t i = 0; i < batch_rank; ++i) expected[batch_axes[i]] = indexing.starts->dim(i);
  const Labelled given = {b.Refine(updates, expected), indexing.order};
  Values lengths(x->rank(), b.Vector({1}));
  for (const int64_t axis : indexing.kept) lengths[axis] = b.Sizes(updates, given.AxesOf({axis}));
  Value* sizes = b.Concat(lengths);

  // The axes behind these are written whole, as blocks.
  const Ints placed =
      Chained({indexing.axes, indexing.dropped, PartlyCoveredAxes(x, KnownNumbers(sizes))});
  const Ints axes = Iota(0, std::ranges::max(placed) + 1);
  Value* starts = AsRows(b, indexing.starts, batch_rank);
  if (axes != indexing.axes) {
    Ints columns;
    for (const int64_t axis : axes)
      columns.push_back(std::ranges::find(indexing.axes, axis) - indexing.axes.begin());
    starts = b.Gather(b.Pad(starts, b.Vector({0, 0, 0, 1})), b.Vector(columns), 1);
  }
  Value* lasts = b.Add(starts, b.Sub(b.Gather(sizes, b.Vector(axes)), 1));
  Value* inside = TruePositions(b, b.And(AreInside(b, starts, x), AreInside(b, lasts, x)));

  const Ints spanned = Common(axes, indexing.kept);
  Value* points =
      PointsOfWindows(b, b.Gather(starts, inside), spanned, b.Gather(sizes, b.Vector(spanned)));
  Value* rows = AsRows(b, given.InOrder(b, Chained({indexing.batch, indexing.kept})), batch_rank);
  const int64_t merged = 1 + std::ssize(spanned);
  return {AsRows(b, points, merged), AsRows(b, b.Gather(rows, inside), merged)};
}

}  // namespace tf2onnx
