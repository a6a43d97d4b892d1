// Ops that replace or change some elements of a tensor.
#include "handlers/registry.h"
#include "handlers/tensorflow/array/slices.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "handlers/tensorflow/common/signed_zeros.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

Value* SignedUpdates(NodeContext& node, Value* updates) {
  // Unsigned integers have no Neg.
  return node.op().ends_with("Sub") ? node.builder().Sub(0, updates) : updates;
}

Writes WritesInto(NodeContext& node, Value* x, Value* indices, Value* updates) {
  Builder& b = node.builder();
  if (indices->rank() == 0) FailInvalid("its indices are a scalar");
  // A vector of indices selects rows.
  if (indices->rank() == 1) indices = b.Unsqueeze(indices, {1});
  const int64_t batch_axes = indices->rank() - 1;
  const Writes writes = {AsRows(b, b.Int64(indices), batch_axes), AsRows(b, updates, batch_axes)};
  if (node.attr_or<std::string>("bad_indices_policy", "") != "IGNORE") return writes;
  return OnlyWhere(b, AreInside(b, writes.coordinates, x), writes);
}

auto TensorScatter(Combiner combiner) {
  return [combiner](NodeContext& node) {
    Value* x = node.input(0);
    Value* updates = SignedUpdates(node, node.input(2));
    return Scatter(node, x, WritesInto(node, x, node.input(1), updates), combiner);
  };
}

Value* ScatterNd(NodeContext& node) {
  Builder& b = node.builder();
  Value* updates = node.input(1);
  Value* blank = b.Expand(BlankOf(b, updates->dtype()), node.input_of_rank(2, 1));
  const Writes writes = WritesInto(node, blank, node.input(0), updates);
  // TensorFlow always adds, which turns -0 into 0.
  const bool adds = MayRepeat(writes) || SignOfZeroMatters(node);
  return Scatter(node, blank, writes, adds ? Combiner::kAdd : Combiner::kReplace);
}

bool SharesMemoryWithInput(const Node& node) {
  return !node.inputs().empty() &&
         IsOneOf(node.op, {"EnsureShape", "ExpandDims", "Identity", "InplaceAdd", "InplaceSub",
                           "InplaceUpdate", "Reshape", "Squeeze", "StopGradient"});
}

// TensorFlow writes into the input itself, and ONNX into a copy. The two agree only if nothing
// reads the input afterwards, in this run or in the next.
void RequireSoleOwner(const Node& writer) {
  NodeSet earlier;
  const auto runs_earlier = [&](const Node* reader) {
    if (earlier.empty()) {
      const std::vector<Node*> above =
          Upstream({writer.output()->producer()}, Edges::kDataAndControl);
      earlier.insert(above.begin(), above.end());
    }
    return earlier.contains(reader) && !SharesMemoryWithInput(*reader);
  };
  for (const Node* owner = &writer;;) {
    const Value* x = owner->input(0);
    for (const Use& use : x->uses()) {
      if (use.node == owner || IsOneOf(use.node->op, {"Rank", "Shape", "Size"})) continue;
      if (runs_earlier(use.node)) continue;
      FailUnsupported("it overwrites ", x->name, ", which ", use.node->name,
                      " reads too; use tf.tensor_scatter_nd_update or its kin");
    }
    owner = x->producer();
    if (owner->op == "Const") {
      FailUnsupported("it overwrites the constant ", x->name,
                      ", which the next run would see; use tf.tensor_scatter_nd_update or its kin");
    }
    // An Inplace op further up runs this check itself.
    if (!SharesMemoryWithInput(*owner) || owner->op.starts_with("Inplace")) return;
  }
}

// The Inplace ops take their row indices modulo the number of rows.
auto Inplace(Combiner combiner) {
  return [combiner](NodeContext& node) {
    Builder& b = node.builder();
    Value* x = node.input(0);
    RequireSoleOwner(node.source());
    Value* rows = b.Binary("Mod", b.Int64(node.input_of_rank(1, 1)), b.Max(RowCount(b, x), 1));
    return Scatter(node, x, {AsCoordinates(b, {rows}), SignedUpdates(node, node.input(2))},
                   combiner);
  };
}

// Slices a tensor of element indices to find where to write.
Value* StridedSliceUpdate(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* positions = StridedSliceOf(node, b.Reshape(b.Iota(b.Op("Size", {x})), b.ShapeOf(x)));
  Value* updates = b.Expand(node.input(4), b.ShapeOf(positions));
  const auto flat = [&](Value* value) { return b.Reshape(value, Ints{-1}); };
  Value* y = b.Op("ScatterElements", {flat(x), flat(positions), flat(updates)});
  return b.Refine(b.Reshape(y, b.ShapeOf(x)), x->type.shape);
}

}  // namespace

void RegisterScatters(Registry& registry) {
  registry.Add("ScatterNd", ScatterNd);
  registry.Add("TensorScatterUpdate", TensorScatter(Combiner::kReplace));
  registry.Add({"TensorScatterAdd", "TensorScatterSub", "ScatterNdNonAliasingAdd"},
               TensorScatter(Combiner::kAdd));
  registry.Add("InplaceUpdate", Inplace(Combiner::kReplace));
  registry.Add({"InplaceAdd", "InplaceSub"}, Inplace(Combiner::kAdd));
  registry.Add("TensorScatterMax", TensorScatter(Combiner::kMax));
  registry.Add("TensorScatterMin", TensorScatter(Combiner::kMin));
  registry.Add("TensorStridedSliceUpdate", StridedSliceUpdate);
  registry.Limit({"InplaceUpdate", "InplaceAdd", "InplaceSub"},
                 "the input must be no constant, and have no later reader");
}

}  // namespace tf2onnx
