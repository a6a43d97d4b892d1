// Ops that replace or change some elements of a tensor. Each selects from a tensor of positions
// what it would select from the data, and writes there one by one, so repeated indices are in
// order.
#include "handlers/registry.h"
#include "handlers/slices.h"

namespace tf2onnx {
namespace {

Value* PositionsIn(Builder& b, Value* x) {
  return b.Reshape(b.Iota(b.Op("Size", {x})), b.ShapeOf(x));
}

Value* WriteAt(Builder& b, Value* x, Value* positions, Value* updates,
               const std::string& reduction) {
  Attributes attributes;
  if (!reduction.empty()) attributes.Set("reduction", reduction);
  // ONNX Runtime has no reductions for the 16-bit floats.
  const DType dtype = IsFloat(x->dtype()) && SizeOf(x->dtype()) < 4 ? DType::kFloat32 : x->dtype();
  const auto flat = [&](Value* value) { return b.Reshape(value, Ints{-1}); };
  updates = b.Expand(b.Cast(updates, dtype), b.ShapeOf(positions));
  Value* y =
      b.Op("ScatterElements", {flat(b.Cast(x, dtype)), flat(positions), flat(updates)}, attributes);
  return b.Refine(b.Reshape(b.Cast(y, x->dtype()), b.ShapeOf(x)), x->type.shape);
}

auto TensorScatter(const char* reduction) {
  return [reduction](NodeContext& node) {
    Builder& b = node.builder();
    if (node.attr_or<std::string>("bad_indices_policy", "") == "IGNORE") {
      FailUnsupported("bad_indices_policy=IGNORE is not supported");
    }
    Value* x = node.input(0);
    Value* updates = node.op() == "TensorScatterSub" ? b.Op("Neg", {node.input(2)}) : node.input(2);
    Value* indices = b.Int64(node.input(1));
    // A plain vector lists rows.
    if (indices->rank() == 1) indices = b.Unsqueeze(indices, {1});
    return WriteAt(b, x, b.Op("GatherND", {PositionsIn(b, x), indices}), updates, reduction);
  };
}

Value* StridedSliceUpdate(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  return WriteAt(b, x, StridedSliceOf(node, PositionsIn(b, x)), node.input(4), "");
}

}  // namespace

void RegisterScatters(Registry& registry) {
  registry.Add("TensorScatterUpdate", TensorScatter(""));
  registry.Add({"TensorScatterAdd", "TensorScatterSub"}, TensorScatter("add"));
  registry.Add("TensorScatterMax", TensorScatter("max"));
  registry.Add("TensorScatterMin", TensorScatter("min"));
  registry.Add("TensorStridedSliceUpdate", StridedSliceUpdate);
}

}  // namespace tf2onnx
