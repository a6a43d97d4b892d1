#include "tf_ops/variables.h"

#include "ir/match.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {

const Value* Above(const Value* value, std::initializer_list<std::string_view> ops) {
  constexpr int kLongestChain = 1000;  // Ends a cycle.
  for (int step = 0; step < kLongestChain; ++step) {
    const Node& node = *value->producer();
    if (!IsOneOf(node.op, ops) || node.inputs().empty()) break;
    value = node.input(0);
  }
  return value;
}

Type VariableType(const Node& variable) {
  const auto* dtype = variable.attributes.GetIf<DType>("dtype");
  const auto* declared = variable.attributes.GetIf<Shape>("shape");
  Type type = {dtype != nullptr ? *dtype : DType::kUnknown,
               declared != nullptr ? *declared : Shape()};
  // The old Variable op writes an unknown shape as that of a scalar.
  if (variable.op == "Variable" && type.shape && type.shape->empty()) type.shape.reset();
  return type;
}

Node* VariableBehind(const Value* value) {
  Node* node = Above(value, {"Identity", "RefIdentity", "ReadVariableOp", "Switch", "RefSwitch",
                             "_SwitchN", "Enter", "RefEnter"})
                   ->producer();
  return IsVariable(*node) ? node : nullptr;
}

}  // namespace tf2onnx
