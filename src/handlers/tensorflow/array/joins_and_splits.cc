#include <algorithm>

#include "handlers/registry.h"
#include "handlers/tensorflow/common/run_time_axis.h"
#include "ir/axes.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

// Returns a part whose rank is known, if there is one. All parts have the same rank.
const Value* BestKnown(const Values& parts) {
  if (parts.empty()) FailInvalid("it has nothing to join");
  const auto ranked = std::ranges::find_if(parts, &Value::has_rank);
  return ranked != parts.end() ? *ranked : parts[0];
}

Values Concat(NodeContext& node) {
  const int64_t axis_input = node.op() == "Concat" ? 0 : node.input_count() - 1;
  if (node.input_count() < 2) FailInvalid("it has nothing to join");
  Values parts = node.inputs();
  parts.erase(parts.begin() + axis_input);
  return BuildAlongAxis(node, axis_input, BestKnown(parts),
                        [&](Builder& b, int64_t axis) { return Values{b.Concat(parts, axis)}; });
}

Value* Pack(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t axis = ResolveAxis(node.attr<int64_t>("axis"), BestKnown(node.inputs()), 1);
  Values parts;
  for (Value* part : node.inputs()) parts.push_back(b.Unsqueeze(part, {axis}));
  return b.Concat(parts, axis);
}

int64_t PartCount(const NodeContext& node) {
  if (node.output_count() == 0) FailInvalid("it has no outputs");
  return node.output_count();
}

Values SplitInto(Builder& b, Value* x, int64_t axis, int64_t count, Value* sizes) {
  if (count == 1) return {x};
  Attributes attributes = {{"axis", axis}};
  if (sizes == nullptr) attributes.Set("num_outputs", count);
  Values parts = b.MultiOp("Split", {x, sizes}, attributes, count);
  if (x->has_rank()) {
    Dims others = x->dims();
    others[axis] = Dim();
    for (Value* part : parts) b.Refine(part, others);
  }
  return parts;
}

Values Split(NodeContext& node) {
  Value* x = node.input(1);
  const int64_t count = PartCount(node);
  return BuildAlongAxis(node, 0, x, [&](Builder& b, int64_t axis) {
    if (!x->has_rank() || !x->dim(axis).is_static()) {
      if (node.opset() < 18 || !node.target().Has(Quirk::kSplitNeedsSizes))
        return SplitInto(b, x, axis, count, nullptr);
      return SplitInto(b, x, axis, count,
                       b.Expand(b.Div(b.Sizes(x, {axis}), count), b.Vector({count})));
    }
    const int64_t size = x->dim(axis).value();
    if (size % count != 0) FailInvalid("a size of ", size, " has no ", count, " equal parts");
    return SplitInto(b, x, axis, count, b.Vector(Ints(count, size / count)));
  });
}

Values SplitV(NodeContext& node) {
  Value* x = node.input(0);
  const int64_t count = PartCount(node);
  return BuildAlongAxis(node, 2, x, [&](Builder& b, int64_t axis) {
    Value* sizes = b.Refine(b.Int64(node.input(1)), Dims{count});
    if (const auto known = ConstantInts(sizes); !known || Contains(*known, -1)) {
      // A size of -1 takes the rest. The sum includes that -1, so adding `rest` to it is right.
      Value* rest = b.Sub(b.Sizes(x, {axis}), b.Reduce("ReduceSum", sizes, {0}, true));
      sizes = b.Add(sizes, b.Mul(b.Int64(b.Equal(sizes, -1)), rest));
    }
    return SplitInto(b, x, axis, count, sizes);
  });
}

Values Unpack(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t axis = ResolveAxis(node.attr<int64_t>("axis"), x);
  const int64_t count = PartCount(node);
  if (x->has_rank()) b.RefineAxis(x, axis, count);
  Values parts = SplitInto(b, x, axis, count, b.Vector(Ints(count, 1)));
  for (Value*& part : parts) part = b.Squeeze(part, {axis});
  return parts;
}

}  // namespace

void RegisterJoinsAndSplits(Registry& registry) {
  registry.Add({"Concat", "ConcatV2"}, Concat);
  registry.Add("ParallelConcat",
               [](NodeContext& node) { return node.builder().Concat(node.inputs()); });
  registry.Add("Pack", Pack);
  registry.Add("Split", Split);
  registry.Add("SplitV", SplitV);
  registry.Add("Unpack", Unpack);
}

}  // namespace tf2onnx
