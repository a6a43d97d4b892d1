#include "legalize/onnx/norm_lookalikes.h"

#include <algorithm>

#include "ir/match.h"
#include "legalize/onnx/idle_nodes.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/fusion/layer_norm_spellings.h"

namespace tf2onnx {
namespace {

// The x of a mean over its last axis, which stays.
const Value* AveragedOverLastAxis(const Value* value) {
  const Node* mean = MadeBy(value, "ReduceMean");
  if (mean == nullptr || mean->attributes.GetOr<int64_t>("keepdims", 1) == 0) return nullptr;
  const Value* x = mean->input(0);
  return x->has_rank() && ConstantInts(mean->optional_input(1)) == Ints{x->rank() - 1} ? x
                                                                                       : nullptr;
}

// Gain or shift, with one number for each column.
bool AppliesRow(const Node& node, const Value* x) {
  const std::optional<ConstantOperand> operands = MatchConstantOperand(node);
  return operands && SameDims(operands->constant->dims(), {x->dim(-1)});
}

const Node* OnlyReader(const Node& node) {
  const std::vector<Use>& uses = node.output()->uses();
  return uses.size() == 1 ? uses[0].node : nullptr;
}

}  // namespace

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

}  // namespace tf2onnx
