// Counting how many values fall into each bin.
#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// For counting each row of a matrix or ragged tensor on its own. Both are null for a vector.
struct Batch {
  Value* row_count = nullptr;
  // The row of each value.
  Value* rows = nullptr;
};

// The last two inputs of the op are the number of bins and the weights.
Value* CountBins(NodeContext& node, Value* values, const Batch& batch) {
  Builder& b = node.builder();
  Value* size = b.Reshape(b.Int64(node.input(node.input_count() - 2)), Ints{1});
  Value* weights = b.Reshape(node.inputs().back(), Ints{-1});
  const DType dtype = weights->dtype();
  Value* bins = b.Reshape(b.Int64(values), Ints{-1});
  Value* shape = batch.rows ? b.Concat({batch.row_count, size}) : size;
  Value* points = AsCoordinates(b, batch.rows ? Values{batch.rows, bins} : Values{bins});
  Value* is_counted = b.Less(bins, size);

  const bool is_binary = node.attr_or("binary_output", false);
  if (is_binary || weights->dim(0).Is(0)) {
    Value* counts = Tally(node, shape, b.Gather(points, TruePositions(b, is_counted)));
    return b.Cast(is_binary ? b.Less(0, counts) : counts, dtype);
  }
  if (!weights->dim(0).is_static()) {  // Empty weights mean a weight of 1.
    Value* ones = b.Expand(b.Scalar(dtype, 1), RowCount(b, bins));
    weights = RowsBetween(b, b.Concat({weights, ones}), b.Vector({0}), RowCount(b, bins));
  }
  return Scatter(node, b.Expand(b.Scalar(dtype, 0), shape),
                 OnlyWhere(b, is_counted, {points, weights}), Combiner::kAdd);
}

Value* Bincount(NodeContext& node) { return CountBins(node, node.input(0), {}); }

Value* DenseBincount(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (x->rank() > 2) FailInvalid("it counts in a vector or a matrix, not ", ToString(x->type));
  if (x->rank() < 2) return Bincount(node);
  Value* rows = b.Expand(PerRow(b, RowNumbers(b, x), x), b.ShapeOf(x));
  return CountBins(node, x, {RowCount(b, x), b.Reshape(rows, Ints{-1})});
}

Value* RaggedBincount(NodeContext& node) {
  Builder& b = node.builder();
  Value* splits = b.Int64(node.input_of_rank(0, 1));
  return CountBins(node, node.input(1),
                   {b.Sub(RowCount(b, splits), 1), PositionsWithin(b, splits).rows});
}

// Follows TensorFlow's arithmetic step by step, so that a value on the edge of two bins falls into
// the same one.
Value* HistogramFixedWidth(NodeContext& node) {
  Builder& b = node.builder();
  const auto precise = [&](Value* x) { return b.Cast(x, DType::kFloat64); };
  Value* range = precise(node.input_of_rank(1, 1));
  Value* low = b.Gather(range, b.Vector({0}));
  Value* high = b.Gather(range, b.Vector({1}));
  Value* size = b.Reshape(b.Int64(node.input(2)), Ints{1});
  Value* count = precise(size);
  Value* width = b.Sub(b.Div(high, count), b.Div(low, count));
  Value* x = precise(b.Reshape(node.input(0), Ints{-1}));
  Value* bins = b.Int64(b.Min(b.Div(b.Sub(b.Max(x, low), low), width), b.Sub(count, 1)));
  return b.Cast(Tally(node, size, AsCoordinates(b, {bins})), node.output_dtype());
}

}  // namespace

void RegisterHistograms(Registry& registry) {
  registry.Add("Bincount", Bincount);
  registry.Add("DenseBincount", DenseBincount);
  registry.Add("RaggedBincount", RaggedBincount);
  registry.Add("HistogramFixedWidth", HistogramFixedWidth);
}

}  // namespace tf2onnx
