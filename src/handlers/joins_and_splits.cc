#include <algorithm>

#include "handlers/registry.h"
#include "ir/axes.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

// All parts have one rank, so any part that knows it can resolve the axis.
const Value* BestKnown(const Values& parts) {
  if (parts.empty()) FailInvalid("it has nothing to join");
  const auto ranked = std::ranges::find_if(parts, &Value::has_rank);
  return ranked != parts.end() ? *ranked : parts[0];
}

Value* Concat(NodeContext& node) {
  const int64_t axis_input = node.op() == "Concat" ? 0 : node.input_count() - 1;
  Values parts = node.inputs();
  parts.erase(parts.begin() + axis_input);
  const int64_t axis = ResolveAxis(node.ConstantInt(axis_input, "axis"), BestKnown(parts));
  return node.builder().Concat(parts, axis);
}

Value* Pack(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t axis = ResolveAxis(node.attr<int64_t>("axis"), BestKnown(node.inputs()), 1);
  Values parts;
  for (Value* part : node.inputs()) parts.push_back(b.Unsqueeze(part, {axis}));
  return b.Concat(parts, axis);
}

Values SplitInto(NodeContext& node, Value* x, int64_t axis, Value* sizes) {
  const int64_t count = node.output_count();
  if (count == 0) FailInvalid("it has no outputs");
  if (count == 1) return {x};
  Attributes attributes = {{"axis", axis}};
  if (sizes == nullptr) attributes.Set("num_outputs", count);
  Values parts = node.builder().MultiOp("Split", {x, sizes}, attributes, count);
  if (x->has_rank()) {
    Dims others = x->dims();
    others[axis] = Dim();
    for (Value* part : parts) node.builder().Refine(part, others);
  }
  return parts;
}

Values Split(NodeContext& node) {
  Value* x = node.input(1);
  const int64_t axis = ResolveAxis(node.ConstantInt(0, "axis"), x);
  const int64_t count = std::max<int64_t>(node.output_count(), 1);
  if (!x->has_rank() || !x->dim(axis).is_static()) return SplitInto(node, x, axis, nullptr);
  const int64_t size = x->dim(axis).value();
  if (size % count != 0) FailInvalid("a size of ", size, " has no ", count, " equal parts");
  return SplitInto(node, x, axis, node.builder().Vector(Ints(count, size / count)));
}

Values SplitV(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t axis = ResolveAxis(node.ConstantInt(2, "axis"), x);
  Value* sizes = b.Refine(b.Int64(node.input(1)), Dims{node.output_count()});
  if (const auto known = ConstantInts(sizes); !known || Contains(*known, -1)) {
    // The one size that is -1 takes the rest. That -1 is in the sum too.
    Value* rest = b.Sub(b.Sizes(x, {axis}), b.Reduce("ReduceSum", sizes, {0}, true));
    sizes = b.Add(sizes, b.Mul(b.Int64(b.Equal(sizes, -1)), rest));
  }
  return SplitInto(node, x, axis, sizes);
}

Values Unpack(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t axis = ResolveAxis(node.attr<int64_t>("axis"), x);
  if (x->has_rank()) b.RefineAxis(x, axis, node.output_count());
  Values parts = SplitInto(node, x, axis, b.Vector(Ints(node.output_count(), 1)));
  for (Value*& part : parts) part = b.Squeeze(part, {axis});
  return parts;
}

}  // namespace

void RegisterJoinsAndSplits(Registry& registry) {
  registry.Add({"Concat", "ConcatV2"}, Concat);
  registry.Add("Pack", Pack);
  registry.Add("Split", Split);
  registry.Add("SplitV", SplitV);
  registry.Add("Unpack", Unpack);
}

}  // namespace tf2onnx
