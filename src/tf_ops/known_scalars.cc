#include "tf_ops/known_scalars.h"

#include <algorithm>
#include <cmath>

#include "ir/match.h"
#include "tf_ops/flow_ops.h"

namespace tf2onnx {
namespace {

std::optional<double> Combine(const std::string& op, double a, double b) {
  if (IsOneOf(op, {"Add", "AddV2"})) return a + b;
  if (op == "Sub") return a - b;
  if (op == "Mul") return a * b;
  if (op == "RealDiv") return a / b;
  if (op == "Equal") return a == b;
  if (op == "NotEqual") return a != b;
  if (op == "Less") return a < b;
  if (op == "LessEqual") return a <= b;
  if (op == "Greater") return a > b;
  if (op == "GreaterEqual") return a >= b;
  if (op == "LogicalAnd") return a != 0 && b != 0;
  if (op == "LogicalOr") return a != 0 || b != 0;
  return std::nullopt;
}

// Rounds or wraps as the type does. Beyond 2^53 a double no longer tells integers apart.
std::optional<double> AsElementOf(DType dtype, std::optional<double> number) {
  if (!number || !IsNumberOrBool(dtype) || (IsInteger(dtype) && !(std::abs(*number) < 0x1p53))) {
    return std::nullopt;
  }
  return Tensor::FromDoubles(dtype, {}, {*number}).ToDoubles()[0];
}

// If and While treat a non-scalar condition as true whenever it has elements, whatever their value.
bool IsSurelyScalar(Value* value) {
  const auto is_vector = [](const Node* step) {
    return step->op == "Const" && step->output()->has_rank() && step->output()->rank() > 0;
  };
  Node* origin = OriginOf(value)->producer();
  return IsOneOf(origin->op, {"Squeeze", "All"}) ||
         std::ranges::none_of(Upstream({origin}, Edges::kData), is_vector);
}

// Matches the scalar all([false, a, b]), which Keras 2's RandomCrop tests with training=False.
bool IsAllWithFalseFirst(const Node& node, const ValueSet& inputs) {
  const Node* tests = node.op == "All" ? MadeBy(node.input(0), "Pack") : nullptr;
  if (tests == nullptr || tests->defect || node.attributes.GetOr("keep_dims", false) ||
      inputs.contains(tests->output()) || inputs.contains(tests->input(0))) {
    return false;
  }
  const Node* range = MadeBy(node.input(1), "Range");
  const bool has_axis = range != nullptr ? !range->defect && ConstantScalar(range->input(0)) == 0 &&
                                               ConstantScalar(range->input(1)) == 1
                                         : ConstantScalar(node.input(1)) == 0;
  return has_axis && ConstantScalar(tests->input(0)) == 0 && tests->input(0)->rank() == 0;
}

std::optional<double> Evaluate(Value* value, const ValueSet& inputs, int& steps_left) {
  value = OriginOf(value, inputs);
  const Node* node = value->producer();
  if (inputs.contains(value) || node->defect || --steps_left < 0) return std::nullopt;
  if (value->constant() != nullptr) return AsElementOf(value->dtype(), ConstantScalar(value));
  if (node->inputs().empty()) return std::nullopt;
  if (IsAllWithFalseFirst(*node, inputs)) return 0;
  const std::optional<double> first = Evaluate(node->input(0), inputs, steps_left);
  if (!first) return std::nullopt;
  if (IsOneOf(node->op, {"PlaceholderWithDefault", "Squeeze", "Cast"})) {
    return AsElementOf(value->dtype(), first);
  }
  if (node->op == "ToBool" && IsSurelyScalar(node->input(0))) return *first != 0;
  if (node->op == "LogicalNot") return *first == 0;
  if (node->inputs().size() != 2) return std::nullopt;
  const std::optional<double> second = Evaluate(node->input(1), inputs, steps_left);
  return second ? AsElementOf(value->dtype(), Combine(node->op, *first, *second)) : std::nullopt;
}

}  // namespace

std::optional<double> KnownScalar(const Value* value, const ValueSet& inputs) {
  int steps_left = 64;
  return Evaluate(value->producer()->output(value->index()), inputs, steps_left);
}

}  // namespace tf2onnx
