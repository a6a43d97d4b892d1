#include "legalize/onnx/idle_nodes.h"

#include "ir/match.h"

namespace tf2onnx {
namespace {

// What the node passes on, if it may be idle.
const Value* PassedOn(const Node& node) {
  if (IsOneOf(node.op, {"Cast", "Expand", "Slice", "Transpose"})) return node.input(0);
  // A Transpose absorbs a Reshape that only moves axes of size 1.
  if (node.op == "Reshape" && node.input(0)->has_rank() && node.output()->has_rank() &&
      node.input(0)->rank() == node.output()->rank()) {
    return node.input(0);
  }
  if (!IsOneOf(node.op, {"Add", "Sub", "Mul", "Div"})) return nullptr;
  const std::optional<ConstantOperand> operands = MatchConstantOperand(node);
  return operands && ConstantScalar(operands->constant) ? operands->variable : nullptr;
}

}  // namespace

const Node* FirstAbove(const Value* value, const std::function<bool(const Node*)>& matches) {
  constexpr int kLongestChain = 32;
  for (int step = 0; step < kLongestChain && value != nullptr; ++step) {
    const Node* node = value->producer();
    if (node == nullptr || matches(node)) return node;
    value = PassedOn(*node);
  }
  return nullptr;
}

const Node* NodeAbove(const Value* value, std::string_view op) {
  return FirstAbove(value, [op](const Node* node) { return node->op == op; });
}

}  // namespace tf2onnx
