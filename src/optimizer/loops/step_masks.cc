#include "optimizer/loops/step_masks.h"

#include <algorithm>

#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// Returns the vector that was reshaped to this [n, 1] column, or null.
Value* AsVector(Value* column) {
  const Node* node = column->producer();
  const bool is_column = node != nullptr && IsReshaping(node->op) && column->has_rank() &&
                         column->rank() == 2 && column->dim(1).Is(1);
  return is_column && node->input(0)->has_rank() && node->input(0)->rank() == 1 ? node->input(0)
                                                                                : nullptr;
}

// Skips casts that keep every int32. They occur because ReduceMax of integers runs in float64.
const Value* WithoutExactCasts(const Value* value) {
  while (MadeBy(value, "Cast") != nullptr && HoldsExactly(value->dtype(), DType::kInt32)) {
    value = value->producer()->input(0);
  }
  return value;
}

}  // namespace

std::optional<LengthMask> MatchLengthMask(const LoopView& loop, const Value* value) {
  const Node* where = MadeBy(value, "Where");
  if (where == nullptr) return std::nullopt;
  Value* by_row = AsVector(where->input(0));
  const Node* test = (by_row != nullptr ? by_row : where->input(0))->producer();
  if (test == nullptr || !IsOneOf(test->op, {"Less", "GreaterOrEqual", "Greater", "LessOrEqual"}))
    return std::nullopt;
  const bool counter_is_first = test->op == "Less" || test->op == "GreaterOrEqual";
  Value* lengths = test->input(counter_is_first ? 1 : 0);
  if (by_row == nullptr) lengths = AsVector(lengths);
  if (lengths == nullptr || !loop.IsIteration(test->input(counter_is_first ? 0 : 1)))
    return std::nullopt;
  lengths = WithoutIndexCasts(lengths);
  if (lengths->constant() == nullptr && (lengths->producer() != nullptr || loop.SlotOf(lengths)))
    return std::nullopt;
  const bool true_runs = test->op == "Less" || test->op == "Greater";
  return LengthMask{lengths, where->input(true_runs ? 1 : 2), where->input(true_runs ? 2 : 1)};
}

std::optional<GapMask> MatchGapMask(const LoopView& loop, const Value* value) {
  const Node* where = MadeBy(value, "Where");
  if (where == nullptr) return std::nullopt;
  Value* column = where->input(0);
  if (!column->has_rank() || column->rank() != 2 || !column->dim(1).Is(1)) return std::nullopt;
  const Node* gather = MadeBy(AsVector(column) != nullptr ? AsVector(column) : column, "Gather");
  if (gather == nullptr || gather->attributes.Get<int64_t>("axis") != 0 ||
      StaticSizes(gather->input(1)->type.shape) != Ints{} || !loop.IsIteration(gather->input(1)))
    return std::nullopt;
  Value* mask = gather->input(0);
  if (mask->constant() == nullptr && (mask->producer() != nullptr || loop.SlotOf(mask)))
    return std::nullopt;
  return GapMask{mask, where->input(1), where->input(2)};
}

bool RunsAllLengths(Value* trip_count, const Dim& steps, Value* lengths) {
  const Dim count = ElementsOf(trip_count).value_or(Dims(1)).at(0);
  if (count.SameAs(steps)) return true;
  if (const Tensor* known = lengths->constant(); known != nullptr && count.is_static()) {
    return std::ranges::all_of(known->ToInts(),
                               [&](int64_t length) { return length <= count.value(); });
  }
  const Node* node = WithoutExactCasts(trip_count)->producer();
  if (node == nullptr) return false;
  const auto suffices = [&](Value* operand) { return RunsAllLengths(operand, steps, lengths); };
  if (node->op == "Min") return std::ranges::all_of(node->inputs(), suffices);
  if (node->op == "Max") return std::ranges::any_of(node->inputs(), suffices);
  return node->op == "ReduceMax" && WithoutExactCasts(node->input(0)) == WithoutExactCasts(lengths);
}

bool IsAllZeros(const Value* value) {
  while (value->producer() != nullptr && (IsOneOf(value->producer()->op, {"Expand", "Tile"}) ||
                                          IsReshaping(value->producer()->op))) {
    value = value->producer()->input(0);
  }
  const Tensor* tensor = value->constant();
  return tensor != nullptr && std::ranges::count(tensor->ToDoubles(), 0) == tensor->size();
}

}  // namespace tf2onnx
