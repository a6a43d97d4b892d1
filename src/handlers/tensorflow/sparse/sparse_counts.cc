// Counting values, where the values or the counts are a sparse tensor.
#include <algorithm>

#include "handlers/registry.h"
#include "handlers/tensorflow/sparse/sparse_tensors.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

struct CountedValues {
  Value* values;
  // The row of each value, and the number of rows. Both are null for a vector.
  Value* rows = nullptr;
  Value* row_count = nullptr;

  Value* Points(Builder& b) const {
    return AsCoordinates(b, rows != nullptr ? Values{rows, values} : Values{values});
  }
  Value* ShapeWith(Builder& b, Value* width) const {
    return rows != nullptr ? b.Concat({row_count, width}) : width;
  }
};

CountedValues ValuesOfSparseInput(NodeContext& node) {
  Builder& b = node.builder();
  const Sparse x = SparseInput(node);
  if (LengthOf(x.shape) == 1) return {b.Int64(x.values)};
  return {b.Int64(x.values), ColumnOf(b, x.coordinates, 0), b.Gather(x.shape, b.Vector({0}))};
}

// The weights are the last input. If it is empty, each value counts as 1.
Value* WeightOfEach(NodeContext& node, Value* values) {
  Builder& b = node.builder();
  Value* weights = b.Reshape(node.inputs().back(), Ints{-1});
  Value* ones = b.Expand(b.Scalar(weights->dtype(), 1), RowCount(b, values));
  if (node.attr<bool>("binary_output") || weights->dim(0).Is(0)) return ones;
  return RowsBetween(b, b.Concat({weights, ones}), b.Vector({0}), RowCount(b, values));
}

Value* SparseBincount(NodeContext& node) {
  Builder& b = node.builder();
  const CountedValues x = ValuesOfSparseInput(node);
  Value* size = b.Reshape(b.Int64(node.input(3)), Ints{1});
  const Writes writes =
      OnlyWhere(b, b.Less(x.values, size), {x.Points(b), WeightOfEach(node, x.values)});
  Value* zeros = b.Expand(b.Scalar(writes.updates->dtype(), 0), x.ShapeWith(b, size));
  return Scatter(node, zeros, writes,
                 node.attr<bool>("binary_output") ? Combiner::kReplace : Combiner::kAdd);
}

// Without a maxlength, the result is as wide as the largest value needs, and never 0 wide.
Value* WidthOfCounts(NodeContext& node, Value* values) {
  Builder& b = node.builder();
  const int64_t most = node.attr<int64_t>("maxlength");
  if (most >= 0) return b.Vector({most});
  // ONNX Runtime's ReduceMax misorders some large values of int64, and its TopK does not.
  const int64_t least = std::max<int64_t>(node.attr<int64_t>("minlength"), 1);
  Value* candidates = b.Concat({values, b.Vector({least - 1})});
  return b.Add(b.MultiOp("TopK", {candidates, b.Vector({1})}, {{"axis", 0}}, 2)[0], 1);
}

Values SparseCounts(NodeContext& node, const CountedValues& x) {
  Builder& b = node.builder();
  Writes each = {x.Points(b), WeightOfEach(node, x.values)};
  if (const int64_t most = node.attr<int64_t>("maxlength"); most >= 0)
    each = OnlyWhere(b, b.Less(x.values, most), each);
  Value* order = LexicalOrder(b, each.coordinates);
  Value* points = b.Gather(each.coordinates, order);
  Value* weights = b.Gather(each.updates, order);
  const PointGroups groups = GroupsOfPoints(b, points);
  return {b.Gather(points, groups.starts),
          node.attr<bool>("binary_output")
              ? b.Gather(weights, groups.starts)
              : CombinedInGroups(node, groups, weights, Combiner::kAdd),
          x.ShapeWith(b, WidthOfCounts(node, x.values))};
}

Values DenseCountSparseOutput(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = b.Int64(node.input(0));
  if (x->rank() == 1) return SparseCounts(node, {x});
  if (x->rank() != 2) FailInvalid("it counts in a vector or a matrix, not ", ToString(x->type));
  Value* rows = b.Expand(PerRow(b, RowNumbers(b, x), x), b.ShapeOf(x));
  return SparseCounts(node, {AsVector(b, x), AsVector(b, rows), RowCount(b, x)});
}

Values RaggedCountSparseOutput(NodeContext& node) {
  Builder& b = node.builder();
  Value* splits = b.Int64(node.input_of_rank(0, 1));
  return SparseCounts(node, {AsVector(b, b.Int64(node.input(1))), PositionsWithin(b, splits).rows,
                             b.Sub(RowCount(b, splits), 1)});
}

}  // namespace

void RegisterSparseCounts(Registry& registry) {
  registry.Add("SparseBincount", SparseBincount);
  registry.Add("DenseCountSparseOutput", DenseCountSparseOutput);
  registry.Add("RaggedCountSparseOutput", RaggedCountSparseOutput);
  registry.Add("SparseCountSparseOutput",
               [](NodeContext& node) { return SparseCounts(node, ValuesOfSparseInput(node)); });
  registry.Limit({"SparseBincount", "SparseCountSparseOutput"},
                 "the sparse tensor's rank must be known");
}

}  // namespace tf2onnx
