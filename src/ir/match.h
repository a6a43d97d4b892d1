#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "ir/graph.h"

// The pieces that passes build their patterns from. Each takes null and then gives no match, so
// they chain without checks in between.
namespace tf2onnx {

bool IsOneOf(std::string_view op, std::initializer_list<std::string_view> ops);

// The producer of `value`, if it is this op.
Node* MadeBy(const Value* value, std::string_view op);
// The same, if nothing but one user reads `value`, so that a rewrite makes the producer dead.
Node* MadeOnlyForOneUserBy(const Value* value, std::string_view op);

// The elements of a small constant of integers.
std::optional<Ints> ConstantInts(const Value* value);
// The element of a numeric constant that has just one.
std::optional<double> ConstantScalar(const Value* value);

struct ConstantOperand {
  Value* variable;
  Value* constant;
  bool constant_is_first;
};
// Matches a binary node of which exactly one operand, either one, is constant.
std::optional<ConstantOperand> MatchConstantOperand(const Node& node);

}  // namespace tf2onnx
