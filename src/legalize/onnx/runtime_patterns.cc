
#include "legalize/onnx/runtime_patterns.h"

#include <algorithm>

#include "ir/match.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/fusion/layer_norm_spellings.h"

namespace tf2onnx {
namespace {

// The input that takes the node's place if the runtime removes it; null if it never does.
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

// Returns x if `value` is the mean of x over its last axis, with keepdims. Otherwise null.
const Value* AveragedOverLastAxis(const Value* value) {
  const Node* mean = MadeBy(value, "ReduceMean");
  if (mean == nullptr || mean->attributes.GetOr<int64_t>("keepdims", 1) == 0) return nullptr;
  const Value* x = mean->input(0);
  return x->has_rank() && ConstantInts(mean->optional_input(1)) == Ints{x->rank() - 1} ? x
                                                                                       : nullptr;
}

// Whether the node's constant operand has one number for each column of `x`.
bool AppliesRow(const Node& node, const Value* x) {
  const std::optional<ConstantOperand> operands = MatchConstantOperand(node);
  return operands && SameDims(operands->constant->dims(), {x->dim(-1)});
}

const Node* OnlyReader(const Node& node) {
  const std::vector<Use>& uses = node.output()->uses();
  return uses.size() == 1 ? uses[0].node : nullptr;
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

bool IsRootOfMeanPower(const Value* value) {
  const Node* root = NodeAbove(value, "Sqrt");
  const auto is_mean = [](const Value* term) { return NodeAbove(term, "ReduceMean") != nullptr; };
  const auto adds_to_mean = [&](const Node* node) {
    return node->op == "Add" && std::ranges::any_of(node->inputs(), is_mean);
  };
  return root != nullptr && FirstAbove(root->input(0), adds_to_mean) != nullptr;
}

bool IsFusedRightly(const Node& div) {
  const Value* x = div.input(0);
  const Node* root = MadeBy(div.input(1), "Sqrt");
  if (root == nullptr || x->dtype() != DType::kFloat32 || !x->has_rank() || x->rank() < 2) {
    return false;
  }
  const std::optional<ScalarOperand> epsilon = MatchScalarOperand(MadeBy(root->input(0), "Add"));
  if (!epsilon || epsilon->number_is_first || !(epsilon->number > 0)) return false;
  const Value* squares = AveragedOverLastAxis(epsilon->variable);
  if (squares == nullptr || SquaredValue(squares) != x) return false;

  const Node* gain = OnlyReader(div);
  if (gain == nullptr || gain->op != "Mul" || !AppliesRow(*gain, x)) return false;
  // The fused layer norm loses its digits where the mean is large.
  return NodeAbove(x, "Sub") == nullptr || div.attributes.Has(kDividesCenteredRows);
}

Value* InItsOwnShape(Builder& builder, Value* x) {
  // In a Reshape's shape, a 0 copies the input's size.
  Value* shape = x->has_rank()
                     ? builder.Vector(Ints(x->rank(), 0))
                     : builder.Raw("Shape", {x}, {}, {{DType::kInt64, Dims(1)}})->output();
  return builder.Raw("Reshape", {x, shape}, {}, {x->type})->output();
}

}  // namespace tf2onnx
