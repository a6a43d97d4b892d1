// Elementwise ops on two sparse tensors, whose result has the entries of both.
#include "handlers/registry.h"
#include "handlers/tensorflow/sparse/sparse_tensors.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// The operands are 0 where they have no entry.
struct MergedEntries {
  Value* coordinates;
  Value* left;
  Value* right;
  Value* is_in_both;
};

// Where an operand repeats a point, its n-th entry there meets the n-th of the other, as it does
// when TensorFlow walks along both.
MergedEntries MergeEntries(NodeContext& node) {
  Builder& b = node.builder();
  const Sparse left = SparseInput(node);
  const Sparse right = SparseInput(node, 3);
  Value* points = b.Concat({left.coordinates, right.coordinates});
  Value* order = LexicalOrder(b, points);
  const PointGroups groups = GroupsOfPoints(b, b.Gather(points, order));
  Value* is_left = b.Less(order, RowCount(b, left.coordinates));
  Value* lefts_before = SplitsOf(b, b.Int64(is_left));
  Value* starts = b.Gather(groups.starts, groups.ids);
  Value* ends = b.Gather(groups.ends, groups.ids);
  // In each group, the entries of the left operand come first.
  Value* lefts = b.Sub(b.Gather(lefts_before, ends), b.Gather(lefts_before, starts));
  Value* positions = RowNumbers(b, order);
  Value* partners = b.Add(positions, lefts);
  Value* has_partner = b.And(is_left, b.Less(partners, ends));
  Value* is_partner = b.Less(positions, b.Add(starts, b.Mul(lefts, 2)));
  Value* kept = TruePositions(b, b.Or(is_left, b.Not(is_partner)));

  // The position after the last stands for a missing entry.
  Value* missing = RowCount(b, order);
  Value* zero = b.Unsqueeze(b.Scalar(left.values->dtype(), 0), {0});
  Value* values = b.Concat({b.Gather(b.Concat({left.values, right.values}), order), zero});
  const auto operand = [&](Value* at) { return b.Gather(values, b.Gather(at, kept)); };
  return {b.Gather(points, b.Gather(order, kept)), operand(b.Where(is_left, positions, missing)),
          operand(b.Where(is_left, b.Where(has_partner, partners, missing), positions)),
          b.Gather(has_partner, kept)};
}

// The threshold applies only to sums. It drops those that are NaN, too.
Values SparseAdd(NodeContext& node) {
  Builder& b = node.builder();
  const MergedEntries merged = MergeEntries(node);
  Value* sums = b.Add(merged.left, merged.right);
  const DType wide = IsFloat(sums->dtype()) ? sums->dtype() : DType::kInt64;
  Value* is_large = b.Binary("LessOrEqual", b.Cast(node.scalar_input(6), wide),
                             b.Op("Abs", {b.Cast(sums, wide)}));
  Value* kept = TruePositions(b, b.Or(is_large, b.Not(merged.is_in_both)));
  return {b.Gather(merged.coordinates, kept), b.Gather(sums, kept), node.input(2)};
}

auto SparseExtreme(const char* op) {
  return [op](NodeContext& node) -> Values {
    const MergedEntries merged = MergeEntries(node);
    return {merged.coordinates,
            node.LowerAs(Dialect::kTensorFlow, op, {merged.left, merged.right})[0]};
  };
}

}  // namespace

void RegisterSparseMerges(Registry& registry) {
  registry.Add("SparseAdd", SparseAdd);
  registry.Add("SparseSparseMaximum", SparseExtreme("Maximum"));
  registry.Add("SparseSparseMinimum", SparseExtreme("Minimum"));
  registry.Limit({"SparseAdd", "SparseSparseMaximum", "SparseSparseMinimum"},
                 "entries that are out of the order that TensorFlow asks for are sorted first");
}

}  // namespace tf2onnx
