#include "handlers/onnx/free_rank.h"

#include <algorithm>

#include "handlers/onnx/arguments.h"
#include "onnx_ops/formulas/opaque_ops.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/run_checks.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

bool OnlyBroadcasts(const NodeContext& node) {
  return IsElementwise(node.op()) ||
         IsOneOf(node.op(), {"BitShift", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor",
                             "Celu", "Mean", "Mish", "Shrink", "Sum", "Swish", "ThresholdedRelu"});
}

// Whether the result has the rank of the first input, of which only the last axes matter.
bool WorksOnLastAxes(const NodeContext& node) {
  if (node.output_count() != 1 || std::ranges::count_if(node.inputs(), HasFreeRank) != 1 ||
      !HasFreeRank(node.input(0))) {
    return false;
  }
  if (node.op() == "MatMul") return node.input(1)->has_rank() && node.input(1)->rank() == 2;
  return IsOneOf(node.op(), {"LayerNormalization", "LogSoftmax", "Softmax"}) &&
         node.attr<int64_t>("axis") < 0;
}

// Whether only the order of the first input's elements matters.
bool IgnoresShape(const NodeContext& node) {
  if (node.op() == "Size") return true;
  if (node.op() != "Reshape" || HasFreeRank(node.input(1))) return false;
  const auto may_copy = [](const Dim& size) {
    return size.is_static() ? size.Is(0) : !size.IsNonNegative();
  };
  return node.flag("allowzero") ||
         std::ranges::none_of(ElementsOf(node.input(1)).value_or(Dims(1)), may_copy);
}

}  // namespace

bool HasFreeRank(const Value* value) {
  return MadeBy(value, "LastAxes") != nullptr && !value->has_rank();
}

FreeRank PartsOf(Builder& b, Value* value) {
  if (!HasFreeRank(value)) return {value, b.Scalar(DType::kInt64, value->rank()), value->dims()};
  const Node& node = *value->producer();
  return {b.Local(node.input(0)), b.Local(node.input(1)), *node.attributes.Get<Shape>("usual")};
}

Value* ValueOf(Builder& b, const FreeRank& parts) {
  if (const std::optional<Ints> rank = ConstantInts(parts.rank))
    return b.Squeeze(parts.padded, Iota(0, parts.padded->rank() - rank->at(0)));
  return Opaque(b, "LastAxes", {parts.padded, parts.rank}, {parts.padded->dtype(), std::nullopt},
                {{"usual", Shape(parts.usual)}});
}

Value* AtUsualRank(const NodeContext& node, Builder& b, Value* value) {
  if (!HasFreeRank(value)) return value;
  const FreeRank parts = PartsOf(b, value);
  node.Warn(absl::StrCat("the rank of its input depends on the run, and a run fails unless it is ",
                         parts.usual.size(),
                         "; fix the sizes with --inputs or --batch for another"));
  RequireInRun(b, b.Equal(parts.rank, std::ssize(parts.usual)));
  const Dims& padded = parts.padded->dims();
  const Dims last(padded.end() - std::ssize(parts.usual), padded.end());
  return Opaque(b, "LastAxes", {parts.padded, parts.rank},
                {value->dtype(), Merge(parts.usual, last)});
}

Value* WithoutUnitAxes(Builder& b, Value* x) {
  Ints ones = Iota(0, x->rank());
  std::erase_if(ones, [&](int64_t axis) { return !x->dim(axis).Is(1); });
  x = b.Squeeze(x, ones);
  if (StaticSizes(x->type.shape)) return x;
  const Dims& dims = x->dims();
  const int64_t tail =
      std::find_if_not(dims.rbegin(), dims.rend(), std::mem_fn(&Dim::is_static)) - dims.rbegin();
  const int64_t head = x->rank() - tail;
  Value* sizes = b.Sizes(x, Iota(0, head));
  Value* stays = b.Int64(b.Not(b.Equal(sizes, 1)));
  Value* rank = b.Add(b.Reduce("ReduceSum", stays, {0}, false), tail);
  if (head == 1) return ValueOf(b, {x, rank, dims});
  // A size that stays goes as far from the end as there are such sizes from it on.
  Value* distances = b.Op("CumSum", {stays, b.Scalar(DType::kInt64, 0)}, {{"reverse", 1}});
  Value* places = b.Unsqueeze(b.Sub(head, b.Vector(Iota(0, head))), {1});
  Value* moved = b.Reduce("ReduceProd", b.Where(b.Equal(distances, places), sizes, 1), {1}, false);
  Value* padded = b.Reshape(x, b.Concat({moved, b.Sizes(x, Iota(head, x->rank()))}));
  return ValueOf(b, {padded, rank, dims});
}

Values LowerAtFreeRank(NodeContext& node, const std::function<Values(NodeContext&)>& handler) {
  Builder& b = node.builder();
  Values inputs = node.inputs();
  const auto run = [&] {
    NodeContext ranked = node.With(inputs, b);
    return handler(ranked);
  };
  const auto lacks_rank = [](const Value* x) {
    return x != nullptr && !x->has_rank() && !HasFreeRank(x);
  };
  if (IsOneOf(node.op(), {"Identity", "Optional", "OptionalGetElement", "OptionalHasElement"}))
    return run();
  if (OnlyBroadcasts(node) && std::ranges::none_of(inputs, lacks_rank)) {
    FreeRank result = {nullptr, nullptr, {}};
    bool is_first = true;
    for (Value*& input : inputs) {
      if (input == nullptr) continue;
      const FreeRank parts = PartsOf(b, input);
      input = parts.padded;
      result.rank = result.rank != nullptr ? b.Max(result.rank, parts.rank) : parts.rank;
      // Two usual shapes need not fit each other.
      if (parts.padded->rank() == 0) continue;
      result.usual =
          is_first ? parts.usual : Dims(std::max(result.usual.size(), parts.usual.size()));
      is_first = false;
    }
    result.padded = run().at(0);
    const auto has_all_axes = [&](const Value* x) {
      return x != nullptr && x->has_rank() && x->rank() == result.padded->rank();
    };
    return {std::ranges::any_of(node.inputs(), has_all_axes) ? result.padded : ValueOf(b, result)};
  }
  if (WorksOnLastAxes(node)) {
    const FreeRank parts = PartsOf(b, inputs[0]);
    inputs[0] = parts.padded;
    return {ValueOf(b, {run().at(0), parts.rank, Dims(parts.usual.size())})};
  }
  const bool squeezes_all = node.op() == "Squeeze" && IntsArgument(node, "axes", 1) == nullptr;
  // ONNX Runtime's Gemm takes a vector as one row.
  const bool takes_row = node.op() == "Gemm" && !node.flag("transA") && HasFreeRank(inputs[0]) &&
                         PartsOf(b, inputs[0]).padded->rank() == 2;
  if (squeezes_all || takes_row || IgnoresShape(node)) inputs[0] = PartsOf(b, inputs[0]).padded;
  // Only its type matters.
  if (node.op() == "CastLike" && HasFreeRank(inputs[1])) inputs[1] = PartsOf(b, inputs[1]).padded;
  for (Value*& input : inputs) input = AtUsualRank(node, b, input);
  return run();
}

}  // namespace tf2onnx
