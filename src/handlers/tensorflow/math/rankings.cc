// Ops that select or test elements by their place in sorted order along an axis.
#include "handlers/registry.h"
#include "handlers/tensorflow/common/run_time_axis.h"
#include "handlers/tensorflow/math/reductions.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

Value* ArgExtreme(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = ToOrderable(b, node.input(0));
  Value* index = BuildAlongAxis(node, 1, x, [&](Builder& in, int64_t axis) {
    return Values{in.Op(node.op(), {x}, {{"axis", axis}, {"keepdims", 0}})};
  })[0];
  return b.Cast(index, node.output_dtype());
}

Values LeadersAtUnknownRank(Builder& b, Value* x, Value* count, const Attributes& attributes) {
  Value* shape = b.ShapeOf(x);
  Value* zeros = b.Mul(shape, 0);
  Value* rows = b.Pad(ToOrderable(b, x), b.Concat({zeros, b.Int64(b.Equal(shape, 0))}));
  Values top = b.MultiOp("TopK", {rows, count}, attributes, 2);
  for (Value*& result : top) result = b.Op("Slice", {result, zeros, shape});
  return {FromOrderable(b, top[0], x->dtype()), top[1]};
}

// The `count` largest or smallest values in order, and their int64 positions.
Values Leaders(NodeContext& node, Value* x, Value* count, int64_t axis, bool largest) {
  Builder& b = node.builder();
  count = b.Reshape(b.Int64(count), Ints{1});
  // ONNX's checker rejects a constant count of 0.
  if (ConstantScalar(count) == 0) {
    Value* none = b.Slice(x, axis, 0, 0);
    return {none, b.Expand(b.Scalar(DType::kInt64, 0), b.ShapeOf(none))};
  }
  Attributes attributes = {{"axis", axis}};
  if (!largest) attributes.Set("largest", 0);
  if (!node.target().Has(Quirk::kTopKNeedsRows)) {
    const Values top = b.MultiOp("TopK", {ToOrderable(b, x), count}, attributes, 2);
    return {FromOrderable(b, top[0], x->dtype()), top[1]};
  }
  // Each other axis is padded by one if it is empty, and the results are cut back.
  if (!x->has_rank()) return LeadersAtUnknownRank(b, x, count, attributes);
  Ints may_be_empty;
  for (int64_t i = 0; i < x->rank(); ++i) {
    if (i != axis && (!x->dim(i).is_static() || x->dim(i).Is(0))) may_be_empty.push_back(i);
  }
  Value* rows = ToOrderable(b, x);
  if (!may_be_empty.empty()) {
    Ints limits(x->rank(), 0);
    for (const int64_t i : may_be_empty) limits[i] = 1;
    Value* spare = b.Int64(b.Less(b.ShapeOf(x), b.Vector(limits)));
    rows = b.Pad(rows, b.Concat({b.Vector(Ints(x->rank(), 0)), spare}));
  }
  Values top = b.MultiOp("TopK", {rows, count}, attributes, 2);
  Dims dims = x->dims();
  const Dim known = ElementsOf(count)->at(0);
  dims[axis] = known.IsNonNegative() ? known : Dim();
  Value* origin = b.Vector(Ints(may_be_empty.size(), 0));
  for (Value*& result : top) {
    result = b.Refine(b.Slice(result, origin, b.Sizes(x, may_be_empty), may_be_empty), dims);
  }
  return {FromOrderable(b, top[0], x->dtype()), top[1]};
}

// Older ops have `k` as an attribute.
Value* CountToKeep(NodeContext& node, int64_t input) {
  Builder& b = node.builder();
  if (input < node.input_count()) return b.Int64(node.input(input));
  return b.Scalar(DType::kInt64, node.attr<int64_t>("k"));
}

Values TopK(NodeContext& node) {
  if (!node.attr_or("aggregate_to_topk", true)) {
    FailUnsupported("aggregate_to_topk=false is not supported: the result depends on the device");
  }
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t axis = ResolveAxis(node.attr_or<int64_t>("reduction_dimension", -1), x);
  const Values top = Leaders(node, x, CountToKeep(node, 1), axis, node.attr_or("is_max_k", true));
  return {top[0], b.Cast(top[1], node.output_dtype(1))};
}

Value* NthElement(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* n = b.Int64(node.input_of_rank(1, 0));
  const int64_t axis = ResolveAxis(-1, x);
  return b.Gather(Leaders(node, x, b.Add(n, 1), axis, node.attr<bool>("reverse"))[0], n, axis);
}

// A target that ties with the k-th score counts as in. The result is false if the target is out of
// range, or any score in its row is not finite.
Value* InTopK(NodeContext& node) {
  Builder& b = node.builder();
  Value* scores = node.input_of_rank(0, 2);
  Value* targets = b.RefineAxis(b.Int64(node.input_of_rank(1, 1)), 0, scores->dim(0));
  Value* is_target = b.Equal(b.Unsqueeze(targets, {1}), b.Iota(b.Sizes(scores, {1})));
  const auto count = [&](Value* flags) { return SumOfLastAxis(node, b.Int64(flags)); };
  Value* own_score = b.Reduce("ReduceSum", b.Where(is_target, scores, 0), {1}, true);
  Value* is_finite = b.Less(b.Op("Abs", {scores}), kInfinity);
  Value* is_valid = b.And(b.Less(0, count(is_target)), b.Equal(count(b.Not(is_finite)), 0));
  return b.And(is_valid, b.Less(count(b.Less(own_score, scores)), CountToKeep(node, 2)));
}

}  // namespace

void RegisterRankings(Registry& registry) {
  registry.Add({"ArgMax", "ArgMin"}, ArgExtreme);
  registry.Add({"TopK", "TopKV2", "ApproxTopK"}, TopK);
  registry.Limit("ApproxTopK", "always exact, as on a CPU; not aggregate_to_topk=false");
  registry.Add("NthElement", NthElement);
  registry.Add({"InTopK", "InTopKV2"}, InTopK);
}

}  // namespace tf2onnx
