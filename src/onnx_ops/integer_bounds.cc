#include "onnx_ops/integer_bounds.h"

#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// How many nodes a search goes up. This keeps the time for each query constant.
constexpr int kDeepest = 8;

double LargestOfType(DType dtype) {
  if (dtype == DType::kBool) return 1;
  if (!IsInteger(dtype)) return HUGE_VAL;
  return std::ldexp(1, static_cast<int>(8 * SizeOf(dtype)) - (IsSigned(dtype) ? 1 : 0));
}

bool OnlyMovesFirstInput(const Node& node) {
  return IsReshaping(node.op) || IsOneOf(node.op, {"Expand", "Gather", "GatherElements", "GatherND",
                                                   "Slice", "Split", "Tile", "Transpose"});
}

double Largest(const Value* value, int depth) {
  const double any = LargestOfType(value->dtype());
  if (const Tensor* tensor = value->constant(); tensor != nullptr && tensor->is_small()) {
    double largest = 0;
    for (const double number : tensor->ToDoubles()) largest = std::max(largest, std::abs(number));
    return largest;
  }
  const Node* node = value->producer();
  if (node == nullptr || depth > kDeepest || !IsInteger(value->dtype())) return any;
  const auto of = [&](int64_t input) { return Largest(node->input(input), depth + 1); };
  // A negative number would wrap to a large one.
  const auto if_signed = [&](double bound) { return IsSigned(value->dtype()) ? bound : any; };
  double bound = any;
  if (OnlyMovesFirstInput(*node) || IsOneOf(node->op, {"Abs", "Div"})) bound = of(0);
  if (node->op == "Cast" && node->input(0)->dtype() != DType::kString) {
    bound = IsSigned(node->input(0)->dtype()) ? if_signed(of(0)) : of(0);
  }
  if (node->op == "Mod") bound = of(1);
  if (node->op == "Where") bound = std::max(of(1), of(2));
  if (node->op == "Add") bound = of(0) + of(1);
  if (node->op == "Sub") bound = if_signed(of(0) + of(1));
  if (node->op == "Mul") bound = of(0) * of(1);
  return std::min(bound, any);
}

}  // namespace

double LargestMagnitude(const Value* value) { return Largest(value, 0); }

bool IsMadeOfSizes(const Value* value) {
  for (int depth = 0; depth < kDeepest && IsInteger(value->dtype()); ++depth) {
    const Node* node = value->producer();
    if (node == nullptr) return false;
    if (node->op == "Shape" || (value->constant() == nullptr && HoldsOnlySizes(value))) return true;
    if (!IsReshaping(node->op) && !IsOneOf(node->op, {"Cast", "Gather", "Slice"})) return false;
    value = node->input(0);
  }
  return false;
}

std::optional<int64_t> ReducedCount(const Value* x, const Value* axes) {
  if (!x->has_rank()) return std::nullopt;
  const std::optional<Ints> known = axes != nullptr ? ConstantInts(axes) : Iota(0, x->rank());
  if (!known) return std::nullopt;
  const Dim count = ElementCount(Pick(x->dims(), NormalizeAxes(*known, x->rank())));
  return count.is_static() ? std::optional(count.value()) : std::nullopt;
}

const Value* LimitOfCount(const Value* vector) {
  if (const Node* cast = MadeBy(vector, "Cast")) vector = cast->input(0);
  const Node* range = MadeBy(vector, "Range");
  const bool counts = range != nullptr && ConstantScalar(range->input(0)) == 0 &&
                      ConstantScalar(range->input(2)) == 1;
  return counts ? range->input(1) : nullptr;
}

bool CountsUpTo(const Value* vector, const Dim& count) {
  if (!vector->has_rank() || vector->rank() != 1 || !vector->dim(0).SameAs(count)) return false;
  const Tensor* known = vector->constant();
  return known != nullptr ? IsIdentity(known->ToInts()) : LimitOfCount(vector) != nullptr;
}

}  // namespace tf2onnx
