#include "optimizer/algebra/bounds.h"

#include <algorithm>
#include <cmath>

#include "ir/match.h"
#include "optimizer/algebra/algebra.h"

namespace tf2onnx {

std::optional<Bounded> MatchBounded(const Value* value) {
  const Node* node = value->producer();
  if (node == nullptr) return std::nullopt;
  if (node->op == "Relu") return Bounded{node->input(0), 0, kUnbounded};
  if (node->op == "Clip") {
    const std::optional<double> low = ConstantScalar(node->optional_input(1));
    const std::optional<double> high = ConstantScalar(node->optional_input(2));
    if (low && high && *low <= *high) return Bounded{node->input(0), *low, *high};
  }
  const auto limit = IsOneOf(node->op, {"Max", "Min"}) ? MatchScalarOperand(node) : std::nullopt;
  if (!limit || std::isnan(limit->number)) return std::nullopt;
  return node->op == "Max" ? Bounded{limit->variable, limit->number, kUnbounded}
                           : Bounded{limit->variable, -kUnbounded, limit->number};
}

std::optional<Bounded> MatchBoundedTwice(const Value* value) {
  const std::optional<Bounded> outer = MatchBounded(value);
  const auto inner = outer && outer->x->uses().size() == 1 ? MatchBounded(outer->x) : std::nullopt;
  if (!inner) return std::nullopt;
  return Bounded{inner->x, std::max(inner->low, outer->low), std::min(inner->high, outer->high)};
}

Value* Rectified(const Value* value) {
  const std::optional<Bounded> bounded = MatchBounded(value);
  return bounded && bounded->low == 0 && bounded->high == kUnbounded ? bounded->x : nullptr;
}

std::optional<Bounded> MatchHardSigmoid(const Value* gate, double coefficient, double tolerance) {
  for (const auto match : {MatchBounded, MatchBoundedTwice}) {
    const std::optional<Bounded> ramp = match(gate);
    if (ramp && ramp->low == 0 && ramp->high > 0 &&
        std::abs(coefficient * ramp->high - 1) <= tolerance)
      return ramp;
  }
  return std::nullopt;
}

}  // namespace tf2onnx
