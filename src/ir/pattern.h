#pragma once

#include <string_view>

#include "ir/match.h"

// Patterns over the structure of a graph. A pattern is a function that takes a value, which may be
// null, and returns whether it matches:
//
//   Value* x = nullptr;
//   const Node* product = nullptr;
//   const auto dense = Op("Add", OneUse(As(product, Op("MatMul", Any(x)))));
//   if (dense(node.output())) ...
//
// What a pattern captures is meaningful only after a match. For arithmetic that can be spelled in
// many orders, see optimizer/algebra/algebra.h.
namespace tf2onnx::pattern {

// Matches any value, and captures it.
inline auto Any(Value*& captured) {
  return [&captured](Value* value) {
    captured = value;
    return value != nullptr;
  };
}

// Matches the result of `op` if its first inputs match `inputs`. Further inputs are ignored.
template <typename... Patterns>
auto Op(std::string_view op, Patterns... inputs) {
  return [=](const Value* value) {
    const Node* node = MadeBy(value, op);
    [[maybe_unused]] int64_t index = 0;
    return node != nullptr && (inputs(node->optional_input(index++)) && ...);
  };
}

// Matches a binary `op` with one constant operand, on either side, and captures that constant.
template <typename Pattern>
auto OpWithConstant(std::string_view op, Pattern other, Value*& constant) {
  return [=, &constant](const Value* value) {
    const Node* node = MadeBy(value, op);
    const auto operands = node != nullptr ? MatchConstantOperand(*node) : std::nullopt;
    if (!operands) return false;
    constant = operands->constant;
    return other(operands->variable);
  };
}

// Matches as `pattern` does, and captures the value's producer. It captures null on a mismatch.
template <typename Pattern>
auto As(const Node*& captured, Pattern pattern) {
  return [=, &captured](Value* value) {
    const bool matches = pattern(value);
    captured = matches ? value->producer() : nullptr;
    return matches;
  };
}

// Matches only a value with a single use, so that a rewrite of its user makes it dead.
template <typename Pattern>
auto OneUse(Pattern pattern) {
  return
      [=](Value* value) { return value != nullptr && value->uses().size() == 1 && pattern(value); };
}

// Matches Op(op, pattern) if `op` makes the value, and else `pattern` itself.
template <typename Pattern>
auto Optional(std::string_view op, Pattern pattern) {
  return [=](Value* value) {
    const Node* node = MadeBy(value, op);
    return pattern(node != nullptr ? node->input(0) : value);
  };
}

// Matches a constant that holds these integers.
template <int64_t... kWanted>
bool IntsAre(const Value* value) {
  return ConstantInts(value) == Ints{kWanted...};
}

}  // namespace tf2onnx::pattern
