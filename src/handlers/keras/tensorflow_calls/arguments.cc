#include "handlers/keras/tensorflow_calls/arguments.h"

namespace tf2onnx::functions {

Value* FirstTensor(LayerCall& call) { return call.argument(0, "input").tensor(); }

Argument Named(LayerCall& call, std::string_view name) { return call.argument(-1, name); }

Argument Named(LayerCall& call, std::string_view name, std::string_view old_name) {
  Argument old = Named(call, old_name);
  return old.is_none() ? Named(call, name) : old;
}

Values Alike(const LayerCall& call, const std::vector<Argument>& operands) {
  if (operands.empty()) FailInvalid("it has no input");
  const auto firmness = [](const Argument& operand) {
    if (operand.is_tensor()) return operand.tensor()->constant() == nullptr ? 3 : 2;
    return operand.tensor()->constant() == nullptr ? 1 : 0;
  };
  const Value* leader = std::ranges::max_element(operands, {}, firmness)->tensor();
  Values values;
  for (const Argument& operand : operands) values.push_back(InTypeOf(call, operand, leader));
  return values;
}

Value* NamedVector(LayerCall& call, std::string_view name) {
  return IndexVector(call, Named(call, name));
}

Value* Int32Scalar(const LayerCall& call, const Argument& number, int64_t fallback) {
  Builder& b = call.builder();
  if (number.is_none()) return b.Scalar(DType::kInt32, fallback);
  return b.Reshape(b.Cast(number.tensor(DType::kInt32), DType::kInt32), Ints{});
}

}  // namespace tf2onnx::functions
