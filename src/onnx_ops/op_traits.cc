#include "onnx_ops/op_traits.h"

#include "absl/container/flat_hash_set.h"
#include "ir/match.h"

namespace tf2onnx {

bool IsElementwise(std::string_view op) {
  // clang-format off
  static const absl::flat_hash_set<std::string_view> ops = {
      "Abs", "Acos", "Acosh", "Add", "And", "Asin", "Asinh", "Atan", "Atanh", "Cast", "Ceil",
      "Clip", "Cos", "Cosh", "Div", "Elu", "Erf", "Exp", "Floor", "Gelu", "HardSigmoid",
      "HardSwish", "Identity", "LeakyRelu", "Log", "Max", "Min", "Mod", "Mul", "Neg", "Not", "Or",
      "Pow", "PRelu", "Reciprocal", "Relu", "Round", "Selu", "Sigmoid", "Sign", "Sin", "Sinh",
      "Softplus", "Softsign", "Sqrt", "Sub", "Tan", "Tanh", "Where", "Xor"};
  // clang-format on
  return ops.contains(op) || IsPredicate(op);
}

bool IsPredicate(std::string_view op) {
  return IsOneOf(op,
                 {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "IsInf", "IsNaN"});
}

bool IsReduction(std::string_view op) { return op.starts_with("Reduce"); }

bool IsReshaping(std::string_view op) {
  return IsOneOf(op, {"Reshape", "Squeeze", "Unsqueeze", "Flatten"});
}

bool IsMlOp(std::string_view op) { return op == "LabelEncoder"; }

std::string CustomOpName(std::string_view domain, std::string_view op) {
  return absl::StrCat(":", domain, ":", op);
}

std::optional<std::pair<std::string_view, std::string_view>> SplitCustomOp(std::string_view name) {
  if (!name.starts_with(':')) return std::nullopt;
  const size_t colon = name.rfind(':');
  return std::pair(name.substr(1, colon - 1), name.substr(colon + 1));
}

bool IsRandom(std::string_view op) {
  return op.starts_with("Random") || IsOneOf(op, {"Multinomial", "Bernoulli"});
}

}  // namespace tf2onnx
