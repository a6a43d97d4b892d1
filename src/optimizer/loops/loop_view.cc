#include "optimizer/loops/loop_view.h"

#include <cmath>

#include "ir/match.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

bool IsIndex(const Value* value) {
  return value->dtype() == DType::kInt32 || value->dtype() == DType::kInt64;
}

// Matches an integer constant that is small enough for sums of such not to overflow an int32.
std::optional<int64_t> SmallScalar(const Value* value) {
  const std::optional<double> number = ConstantScalar(value);
  if (!number || !IsIndex(value) || value->rank() != 0 || std::abs(*number) > 1 << 20)
    return std::nullopt;
  return static_cast<int64_t>(*number);
}

// Splits an index into what it is computed from, and the constant that is added to that.
std::pair<const Value*, int64_t> BaseAndOffset(const Value* value) {
  int64_t offset = 0;
  for (const Node* node = value->producer(); node != nullptr && IsIndex(value);
       node = value->producer()) {
    const std::optional<ConstantOperand> sum =
        node->op == "Add" ? MatchConstantOperand(*node) : std::nullopt;
    if (sum && SmallScalar(sum->constant)) {
      offset += *SmallScalar(sum->constant);
      value = sum->variable;
    } else if (node->op == "Cast") {
      value = node->input(0);
    } else {
      break;
    }
  }
  return {value, offset};
}

}  // namespace

std::optional<int64_t> LoopView::SlotOf(const Value* value) const {
  const int64_t slot = value->index() - kFirstCarried;
  if (value->producer() != nullptr || slot < 0 || slot >= carried_count()) return std::nullopt;
  return slot;
}

Value* LoopView::Outside(Builder& builder, const Value* value) const {
  if (value->producer() == nullptr) return CapturedBy(node_, value);
  if (value->constant() == nullptr) return nullptr;
  Value* copy = builder.Constant(*value->constant());
  copy->producer()->name = value->producer()->name;
  return copy;
}

std::optional<int64_t> LoopView::CounterStart(int64_t slot) const {
  const std::optional<int64_t> start = SmallScalar(initial(slot));
  const auto [base, offset] = BaseAndOffset(result(slot));
  const bool counts =
      base == current(slot) ? offset == 1 : base == iteration() && start == offset - 1;
  return counts ? start : std::nullopt;
}

std::optional<int64_t> LoopView::IterationOffset(const Value* value) const {
  const auto [base, offset] = BaseAndOffset(value);
  if (base == iteration()) return offset;
  const std::optional<int64_t> slot = SlotOf(base);
  const std::optional<int64_t> start = slot ? CounterStart(*slot) : std::nullopt;
  return start ? std::optional(*start + offset) : std::nullopt;
}

Value* WithoutIndexCasts(Value* value) {
  while (MadeBy(value, "Cast") != nullptr && IsIndex(value) &&
         IsIndex(value->producer()->input(0))) {
    value = value->producer()->input(0);
  }
  return value;
}

bool SameNumber(Value* a, Value* b) {
  const std::optional<Dims> first = ElementsOf(a);
  const std::optional<Dims> second = ElementsOf(b);
  return WithoutIndexCasts(a) == WithoutIndexCasts(b) ||
         (first && second && SameDims(*first, *second));
}

}  // namespace tf2onnx
