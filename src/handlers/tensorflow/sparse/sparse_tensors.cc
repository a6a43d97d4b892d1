#include "handlers/tensorflow/sparse/sparse_tensors.h"

#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {

Value* WithRankOf(Builder& b, Value* shape, Value* coordinates) {
  b.RefineAxis(coordinates, 1, shape->dim(0).is_static() ? shape->dim(0) : Dim());
  return b.RefineAxis(shape, 0, coordinates->dim(1).is_static() ? coordinates->dim(1) : Dim());
}

Sparse SparseInput(NodeContext& node, int64_t first, int64_t step) {
  Builder& b = node.builder();
  Value* coordinates = b.Int64(node.input_of_rank(first, 2));
  return {coordinates, node.input_of_rank(first + step, 1),
          WithRankOf(b, b.Int64(node.input_of_rank(first + 2 * step, 1)), coordinates)};
}

Sparse EntriesAt(Builder& b, const Sparse& x, Value* positions) {
  return {b.Gather(x.coordinates, positions), b.Gather(x.values, positions), x.shape};
}

Value* AxisMarks(Builder& b, const Sparse& x, Value* axes) {
  axes = b.Binary("Mod", b.Reshape(b.Int64(axes), Ints{-1}), b.Max(RowCount(b, x.shape), 1));
  Value* matches = b.Int64(b.Equal(b.Unsqueeze(RowNumbers(b, x.shape), {1}), axes));
  return b.Min(b.Reduce("ReduceSum", matches, {1}, false), 1);
}

// Sorts by each column, from the last to the first. One offset for each row could overflow.
Value* LexicalOrder(Builder& b, Value* coordinates) {
  Value* width = b.Reshape(b.Sizes(coordinates, {1}), Ints{});
  const LoopBody by_column = [&](Builder& body, Value* step, const Values& carried) {
    Value* column = body.Gather(coordinates, body.Sub(body.Sub(width, 1), step), 1);
    return LoopStep{{body.Gather(carried[0], RisingOrder(body, body.Gather(column, carried[0])))}};
  };
  return b.Refine(RepeatSteps(b, width, {RowNumbers(b, coordinates)}, by_column)[0],
                  Dims{coordinates->dim(0)});
}

PointGroups GroupsOfPoints(Builder& b, Value* sorted) {
  Value* previous = b.Concat({b.Sub(b.Slice(sorted, 0, 0, 1), 1), b.Slice(sorted, 0, 0, -1)});
  Value* differences = b.Int64(b.Not(b.Equal(sorted, previous)));
  Value* marks = b.Min(b.Reduce("ReduceSum", differences, {1}, false), 1);
  Value* starts = TruePositions(b, b.Equal(marks, 1));
  Value* ends = b.Slice(b.Concat({starts, RowCount(b, sorted)}), 0, 1, kToTheEnd);
  Value* ids = b.Sub(b.Op("CumSum", {marks, b.Scalar(DType::kInt64, 0)}), 1);
  return {starts, b.Refine(ends, starts->type.shape), b.Refine(ids, Dims{sorted->dim(0)})};
}

Value* CombinedInGroups(NodeContext& node, const PointGroups& groups, Value* values,
                        Combiner combiner) {
  Builder& b = node.builder();
  Value* start = combiner == Combiner::kAdd
                     ? b.Expand(BlankOf(b, values->dtype()), RowCount(b, groups.starts))
                     : b.Gather(values, groups.starts);
  return Scatter(node, start, {AsCoordinates(b, {groups.ids}), values, Repeats::kAdjacent},
                 combiner);
}

}  // namespace tf2onnx
