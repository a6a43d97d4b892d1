// Ops that find where values belong in a sorted sequence.
#include <algorithm>

#include "handlers/registry.h"
#include "handlers/tensorflow/math/digits.h"
#include "handlers/tensorflow/math/reductions.h"
#include "onnx_ops/control_flow.h"

namespace tf2onnx {
namespace {

// Makes the same comparisons as std::lower_bound or std::upper_bound, so that NaN gets TensorFlow's
// result. `sorted` is one sequence, or one for each row of `values`.
Value* BinarySearch(Builder& b, Value* sorted, Value* values, bool after_equals) {
  const int64_t axis = sorted->rank() - 1;
  Value* length = b.Squeeze(b.Sizes(sorted, {axis}), {0});
  // A search that has ended may look one past the last element.
  Value* padded = b.Pad(sorted, b.Vector(axis == 0 ? Ints{0, 1} : Ints{0, 0, 0, 1}));
  const LoopBody halve = [&](Builder& in, Value* /*step*/, const Values& range) {
    Value* middle = in.Div(in.Add(range[0], range[1]), 2);
    Value* element = axis == 0 ? in.Gather(padded, middle)
                               : in.Op("GatherElements", {padded, middle}, {{"axis", axis}});
    Value* is_later = after_equals ? in.Not(in.Less(values, element)) : in.Less(element, values);
    is_later = in.And(is_later, in.Less(range[0], range[1]));
    return LoopStep{
        {in.Where(is_later, in.Add(middle, 1), range[0]), in.Where(is_later, range[1], middle)}};
  };
  constexpr int64_t kMostSteps = 62;
  Value* is_needed = b.Less(b.Sub(PowersOfTwo(b, DType::kInt64, kMostSteps), 1), length);
  Value* steps = b.Reduce("ReduceSum", b.Int64(is_needed), {0}, false);
  Value* begin = b.Expand(b.Scalar(DType::kInt64, 0), b.ShapeOf(values));
  const Values range = RepeatSteps(b, steps, {begin, b.Add(begin, length)}, halve, kMostSteps);
  return b.Refine(range[0], values->type.shape);
}

Value* Bound(NodeContext& node) {
  Builder& b = node.builder();
  Value* sorted = node.input_of_rank(0, 2);
  Value* values = b.RefineAxis(node.input_of_rank(1, 2), 0, sorted->dim(0));
  return b.Cast(BinarySearch(b, sorted, values, node.op() == "UpperBound"), node.output_dtype());
}

Value* Bucketize(NodeContext& node) {
  Builder& b = node.builder();
  const auto& given = node.attr<std::vector<float>>("boundaries");
  if (!std::ranges::is_sorted(given)) FailInvalid("its boundaries are not sorted");
  // TensorFlow compares integers as float32 too.
  Value* x = node.input(0);
  if (x->dtype() != DType::kFloat64) x = b.Cast(x, DType::kFloat32);
  const int64_t count = std::ssize(given);
  Value* boundaries =
      b.Constant(Tensor::FromDoubles(x->dtype(), {count}, {given.begin(), given.end()}));
  constexpr int64_t kMostToCompareAtOnce = 32;
  if (count > kMostToCompareAtOnce) {
    return b.Cast(BinarySearch(b, boundaries, x, true), DType::kInt32);
  }
  Value* is_below = b.Less(b.Unsqueeze(x, {ResolveAxis(-1, x, 1)}), boundaries);
  return b.Sub(count, SumOfLastAxis(node, b.Cast(is_below, DType::kInt32)));
}

}  // namespace

void RegisterSearches(Registry& registry) {
  registry.Add("Bucketize", Bucketize);
  registry.Add({"LowerBound", "UpperBound"}, Bound);
}

}  // namespace tf2onnx
