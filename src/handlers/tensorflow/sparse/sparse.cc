// Ops that rearrange a sparse tensor, or combine it with a dense one.
#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "handlers/tensorflow/sparse/sparse_tensors.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

Value* SumAt(NodeContext& node, Value* shape, const Writes& writes) {
  Builder& b = node.builder();
  Value* zeros = b.Expand(BlankOf(b, writes.updates->dtype()), shape);
  return Scatter(node, zeros, writes, Combiner::kAdd);
}

Value* SparseToDense(NodeContext& node) {
  Builder& b = node.builder();
  Value* indices = node.input(0);
  if (indices->rank() > 2) FailInvalid("its indices are ", ToString(indices->type));
  Value* coordinates = AsCoordinates(b, {b.Int64(indices)});
  Value* shape = WithRankOf(b, b.Int64(node.input_of_rank(1, 1)), coordinates);
  Value* values = b.Expand(node.input(2), RowCount(b, coordinates));
  Value* background = b.Expand(node.input_of_rank(3, 0), shape);
  const Repeats repeats = node.attr<bool>("validate_indices") ? Repeats::kNone : Repeats::kAnywhere;
  return Scatter(node, background, {coordinates, values, repeats}, Combiner::kReplace);
}

Values SparseReshape(NodeContext& node) {
  Builder& b = node.builder();
  Value* shape = node.input_of_rank(1, 1);
  Value* wanted = node.input_of_rank(2, 1);
  // Resolves a -1 by arithmetic, as a Where would lose the sizes that are known.
  Value* is_open = b.Int64(b.Less(wanted, 0));
  Value* others = b.Max(PointCount(b, b.Add(wanted, b.Mul(is_open, 2))), 1);
  Value* resolved = b.Add(wanted, b.Mul(is_open, b.Add(b.Div(PointCount(b, shape), others), 1)));
  return {CoordinatesOf(b, OffsetsOf(b, node.input_of_rank(0, 2), shape), resolved), resolved};
}

Values SparseReorder(NodeContext& node) {
  Builder& b = node.builder();
  const Sparse x = SparseInput(node);
  Value* order = RisingOrder(b, OffsetsOf(b, x.coordinates, x.shape));
  return {b.Gather(x.coordinates, order), b.Gather(x.values, order)};
}

Values FillEmptyRows(NodeContext& node, const Sparse& x) {
  Builder& b = node.builder();
  Value* rows = ColumnOf(b, x.coordinates, 0);
  Value* is_empty =
      b.Equal(Tally(node, b.Gather(x.shape, b.Vector({0})), AsCoordinates(b, {rows})), 0);
  Value* empty_rows = TruePositions(b, is_empty);
  Value* is_first_axis = b.Int64(b.Equal(RowNumbers(b, x.shape), 0));
  Value* new_coordinates = b.Mul(AsCoordinates(b, {empty_rows}), is_first_axis);
  Value* new_values = b.Expand(node.input_of_rank(3, 0), RowCount(b, empty_rows));
  Value* order = RisingOrder(b, b.Concat({rows, empty_rows}));
  Value* destinations = b.Op("ScatterElements", {order, order, RowNumbers(b, order)});
  return {b.Gather(b.Concat({x.coordinates, new_coordinates}), order),
          b.Gather(b.Concat({x.values, new_values}), order), is_empty,
          b.Gather(destinations, RowNumbers(b, rows))};
}

// The rows are those of a sparse vector with repeated entries.
Values RaggedFillEmptyRows(NodeContext& node) {
  Builder& b = node.builder();
  Values results =
      FillEmptyRows(node, {AsCoordinates(b, {b.Int64(node.input_of_rank(0, 1))}),
                           node.input_of_rank(1, 1), b.Reshape(b.Int64(node.input(2)), Ints{1})});
  results[0] = ColumnOf(b, results[0], 0);
  return results;
}

Value* SparseTensorDenseMatMul(NodeContext& node) {
  Builder& b = node.builder();
  const Sparse left = SparseInput(node);
  Value* right = node.input_of_rank(3, 2);
  if (node.attr<bool>("adjoint_b")) right = b.Transpose(right, {1, 0});
  const int64_t outer = node.attr<bool>("adjoint_a") ? 1 : 0;
  Value* picked = b.Gather(right, ColumnOf(b, left.coordinates, 1 - outer));
  const DType wide = AccumulatorFor(right->dtype());
  Value* terms = b.Mul(b.Cast(picked, wide), PerRow(b, b.Cast(left.values, wide), picked));
  Value* shape = b.Concat({b.Gather(left.shape, b.Vector({outer})), b.Sizes(right, {1})});
  Value* rows = AsCoordinates(b, {ColumnOf(b, left.coordinates, outer)});
  return b.Cast(SumAt(node, shape, {rows, terms}), right->dtype());
}

Value* SparseTensorDenseAdd(NodeContext& node) {
  const Sparse x = SparseInput(node);
  return Scatter(node, node.input(3), {x.coordinates, x.values}, Combiner::kAdd);
}

// The dense operand is broadcast to the sparse one's shape, and only read where that has values.
auto SparseDenseCwise(const char* op) {
  return [op](NodeContext& node) {
    Builder& b = node.builder();
    const Sparse x = SparseInput(node);
    Value* dense = node.input(3);
    if (dense->rank() > 0) {
      Value* trailing = b.Slice(x.coordinates, 1, -dense->rank(), kToTheEnd);
      trailing = b.RefineAxis(b.Min(trailing, b.Sub(b.ShapeOf(dense), 1)), 1, dense->rank());
      dense = b.Op("GatherND", {dense, trailing});
    }
    return b.Refine(b.Op(op, {x.values, dense}), x.values->type.shape);
  };
}

// Despite the name, its operands are dense tensors. They are only expected to hold many zeros.
Values SparseMatMul(NodeContext& node) {
  return node.LowerAs(Dialect::kTensorFlow, "MatMul", node.inputs(), node.source().attributes,
                      {node.output_dtype()});
}

}  // namespace

void RegisterSparse(Registry& registry) {
  registry.Add("SparseToDense", SparseToDense);
  registry.Add("SparseReorder", SparseReorder);
  registry.Add("SparseFillEmptyRows",
               [](NodeContext& node) { return FillEmptyRows(node, SparseInput(node)); });
  registry.Add("RaggedFillEmptyRows", RaggedFillEmptyRows);
  registry.Add("SparseTensorDenseAdd", SparseTensorDenseAdd);
  registry.Add("SparseReshape", SparseReshape);
  registry.Add("SparseTensorDenseMatMul", SparseTensorDenseMatMul);
  registry.Add("SparseDenseCwiseAdd", SparseDenseCwise("Add"));
  registry.Add("SparseDenseCwiseMul", SparseDenseCwise("Mul"));
  registry.Add("SparseDenseCwiseDiv", SparseDenseCwise("Div"));
  registry.Add("SparseMatMul", SparseMatMul);
  registry.Limit("SparseMatMul", "0 times infinity is NaN, even in an operand marked as sparse");
}

}  // namespace tf2onnx
