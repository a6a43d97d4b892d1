// Ops that combine the entries of a sparse tensor along some of its axes.
#include "handlers/registry.h"
#include "handlers/tensorflow/sparse/sparse_tensors.h"
#include "ir/match.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// A reduced axis keeps a size of 1 here, and its entries are not combined yet.
struct CollapsedSparse : Sparse {
  Value* is_kept;
};

CollapsedSparse CollapseAxes(NodeContext& node) {
  Builder& b = node.builder();
  const Sparse x = SparseInput(node);
  Value* is_kept = b.Equal(AxisMarks(b, x, node.input(3)), 0);
  return {{b.Mul(x.coordinates, b.Int64(is_kept)), x.values, b.Where(is_kept, x.shape, 1)},
          is_kept};
}

// One entry for each point, in row-major order.
Sparse CombineEntries(NodeContext& node, const Sparse& x, Combiner combiner) {
  Builder& b = node.builder();
  const Sparse sorted = EntriesAt(b, x, LexicalOrder(b, x.coordinates));
  const PointGroups groups = GroupsOfPoints(b, sorted.coordinates);
  return {b.Gather(sorted.coordinates, groups.starts),
          CombinedInGroups(node, groups, sorted.values, combiner), x.shape};
}

// A point without entries gives 0, also for a maximum.
auto ReduceToDense(Combiner combiner) {
  return [combiner](NodeContext& node) {
    Builder& b = node.builder();
    const CollapsedSparse x = CollapseAxes(node);
    Value* y = b.Expand(BlankOf(b, x.values->dtype()), x.shape);
    if (combiner == Combiner::kAdd) {
      y = Scatter(node, y, {x.coordinates, x.values}, combiner);
    } else {
      const Sparse combined = CombineEntries(node, x, combiner);
      y = Scatter(node, y, {combined.coordinates, combined.values, Repeats::kNone},
                  Combiner::kReplace);
    }
    if (node.attr<bool>("keep_dims")) return y;
    if (const std::optional<Ints> reduced = ConstantInts(TruePositions(b, b.Not(x.is_kept))))
      return b.Squeeze(y, *reduced);
    return b.Reshape(y, b.Gather(x.shape, TruePositions(b, x.is_kept)));
  };
}

auto ReduceToSparse(Combiner combiner) {
  return [combiner](NodeContext& node) -> Values {
    Builder& b = node.builder();
    const CollapsedSparse x = CollapseAxes(node);
    const Sparse y = CombineEntries(node, x, combiner);
    if (node.attr<bool>("keep_dims")) return {y.coordinates, y.values, y.shape};
    Value* axes = TruePositions(b, x.is_kept);
    return {b.Gather(y.coordinates, axes, 1), y.values, b.Gather(y.shape, axes)};
  };
}

// As in TensorFlow, the results come in row-major order, whatever the order of the entries.
Value* SparseSoftmax(NodeContext& node) {
  Builder& b = node.builder();
  const Sparse given = SparseInput(node);
  const Sparse x = EntriesAt(b, given, LexicalOrder(b, given.coordinates));
  const PointGroups rows =
      GroupsOfPoints(b, b.Mul(x.coordinates, b.Sub(1, AxisMarks(b, x, b.Vector({-1})))));
  const auto in_its_row = [&](Value* values, Combiner combiner) {
    return b.Gather(CombinedInGroups(node, rows, values, combiner), rows.ids);
  };
  Value* powers = b.Op("Exp", {b.Sub(x.values, in_its_row(x.values, Combiner::kMax))});
  return b.Refine(b.Div(powers, in_its_row(powers, Combiner::kAdd)), given.values->type.shape);
}

}  // namespace

void RegisterSparseReductions(Registry& registry) {
  registry.Add("SparseReduceSum", ReduceToDense(Combiner::kAdd));
  registry.Add("SparseReduceMax", ReduceToDense(Combiner::kMax));
  registry.Add("SparseReduceSumSparse", ReduceToSparse(Combiner::kAdd));
  registry.Add("SparseReduceMaxSparse", ReduceToSparse(Combiner::kMax));
  registry.Add("SparseSoftmax", SparseSoftmax);
  registry.ComputeHalvesInFloat32("SparseSoftmax");
}

}  // namespace tf2onnx
