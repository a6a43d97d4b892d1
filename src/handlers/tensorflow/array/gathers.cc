// Ops that look elements up by index.
#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

Value* IndicesOf(Builder& b, Value* indices) {
  return indices->dtype() == DType::kInt32 ? indices : b.Int64(indices);
}

// GatherND indexes the axis right after the batch axes, so `axis` is moved there and back.
Value* BatchedGather(Builder& b, Value* x, Value* indices, int64_t axis, int64_t batch_axes) {
  if (axis < batch_axes || batch_axes > indices->rank()) FailInvalid("batch_dims is out of range");
  Ints to_front = Iota(0, x->rank());
  std::rotate(to_front.begin() + batch_axes, to_front.begin() + axis, to_front.begin() + axis + 1);
  Value* tuples = b.Unsqueeze(b.Int64(indices), {indices->rank()});
  Value* y = b.Op("GatherND", {b.Transpose(x, to_front), tuples}, {{"batch_dims", batch_axes}});
  Ints back = Iota(0, y->rank());
  const auto picked_end = back.begin() + indices->rank();
  std::rotate(back.begin() + batch_axes, picked_end, picked_end + (axis - batch_axes));
  return b.Transpose(y, back);
}

Value* Gather(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* indices = node.input(1);
  const int64_t axis = ResolveAxis(node.op() == "Gather" ? 0 : node.ConstantInt(2, "axis"), x);
  const auto batch_axes = node.attr_or<int64_t>("batch_dims", 0);
  if (batch_axes == 0) return b.Gather(x, IndicesOf(b, indices), axis);
  return BatchedGather(b, x, indices, NormalizeAxis(axis, x->rank()),
                       batch_axes < 0 ? NormalizeAxis(batch_axes, indices->rank()) : batch_axes);
}

Value* GatherNd(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* indices = b.Int64(node.input(1));
  if (indices->has_rank() && indices->dim(-1).Is(0)) {  // An empty index selects all of `x`.
    return b.Expand(x, b.Concat({b.Sizes(indices, Iota(0, indices->rank() - 1)), b.ShapeOf(x)}));
  }
  if (node.attr_or<std::string>("bad_indices_policy", "") != "IGNORE") {
    return b.Op("GatherND", {x, indices});
  }
  Value* is_good = AreInside(b, indices, x);
  Value* y = b.Op("GatherND", {x, b.Mul(indices, PerRow(b, b.Int64(is_good), indices))});
  return b.Where(PerRow(b, is_good, y), y, BlankOf(b, x->dtype()));
}

// Avoids ONNX's OneHot, which counts a negative index from the end. TensorFlow gives all
// `off_value` for it.
Value* OneHot(NodeContext& node) {
  Builder& b = node.builder();
  Value* indices = node.input(0);
  const int64_t axis = ResolveAxis(node.attr<int64_t>("axis"), indices, 1);
  Value* classes = b.Iota(node.input(1));
  if (axis != -1) classes = b.Unsqueeze(classes, Iota(1, indices->rank() - axis + 1));
  Value* hits = b.Equal(b.Unsqueeze(b.Int64(indices), {axis}), classes);
  return b.Where(hits, node.input_of_rank(2, 0), node.input_of_rank(3, 0));
}

}  // namespace

void RegisterGathers(Registry& registry) {
  registry.Add({"Gather", "GatherV2"}, Gather);
  registry.Add("GatherNd", GatherNd);
  registry.Add("OneHot", OneHot);
}

}  // namespace tf2onnx
