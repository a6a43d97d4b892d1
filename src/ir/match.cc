#include "ir/match.h"

#include <algorithm>

namespace tf2onnx {

bool IsOneOf(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

Node* MadeBy(const Value* value, std::string_view op) {
  Node* producer = value != nullptr ? value->producer() : nullptr;
  return producer != nullptr && producer->op == op ? producer : nullptr;
}

Node* MadeOnlyForOneUserBy(const Value* value, std::string_view op) {
  return value != nullptr && value->uses().size() == 1 ? MadeBy(value, op) : nullptr;
}

std::optional<Ints> ConstantInts(const Value* value) {
  const Tensor* tensor = value != nullptr ? value->constant() : nullptr;
  if (tensor == nullptr || !IsInteger(tensor->dtype()) || tensor->size() > Tensor::kSmallBytes) {
    return std::nullopt;
  }
  return tensor->ToInts();
}

std::optional<double> ConstantScalar(const Value* value) {
  const Tensor* tensor = value != nullptr ? value->constant() : nullptr;
  if (tensor == nullptr || tensor->size() != 1 || !IsNumberOrBool(tensor->dtype())) {
    return std::nullopt;
  }
  return tensor->ToDoubles()[0];
}

std::optional<ConstantOperand> MatchConstantOperand(const Node& node) {
  if (node.inputs().size() != 2) return std::nullopt;
  const bool first = node.input(0)->constant() != nullptr;
  if (first == (node.input(1)->constant() != nullptr)) return std::nullopt;
  return ConstantOperand{node.input(first ? 1 : 0), node.input(first ? 0 : 1), first};
}

}  // namespace tf2onnx
