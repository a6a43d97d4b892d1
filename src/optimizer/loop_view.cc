#include "optimizer/loop_view.h"

#include "ir/match.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

bool IsIndex(const Value* value) {
  return value->dtype() == DType::kInt32 || value->dtype() == DType::kInt64;
}

// For x + 1, x.
Value* Incremented(const Value* value) {
  const Node* sum = MadeBy(value, "Add");
  const std::optional<ConstantOperand> operands = sum ? MatchConstantOperand(*sum) : std::nullopt;
  return operands && ConstantScalar(operands->constant) == 1 && operands->constant->rank() == 0
             ? operands->variable
             : nullptr;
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

bool LoopView::IsCounter(int64_t slot) const {
  return IsIndex(initial(slot)) && ConstantScalar(initial(slot)) == 0 &&
         initial(slot)->rank() == 0 && Incremented(result(slot)) == current(slot);
}

bool LoopView::IsIteration(const Value* value) const {
  while (MadeBy(value, "Cast") != nullptr && IsIndex(value)) value = value->producer()->input(0);
  const std::optional<int64_t> slot = SlotOf(value);
  return value == iteration() || (slot && IsCounter(*slot));
}

bool LoopView::IsNextIteration(const Value* value) const {
  while (MadeBy(value, "Cast") != nullptr && IsIndex(value)) value = value->producer()->input(0);
  const Value* before = Incremented(value);
  return before != nullptr && IsIteration(before);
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
