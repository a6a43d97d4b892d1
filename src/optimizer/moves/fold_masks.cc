#include <algorithm>

#include "ir/match.h"
#include "onnx_ops/evaluate.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/tensor_math.h"
#include "optimizer/moves/passes.h"

namespace tf2onnx {
namespace {

// A mask starts by comparing each position with each other one.
std::optional<Tensor> OuterResult(const Node& node, int64_t& elements_left) {
  constexpr int64_t kLargestMask = 1 << 18;
  const Type& type = node.output()->type;
  const Dim size = type.shape ? ElementCount(*type.shape) : Dim();
  if (node.inputs().size() != 2 || !(node.op == "Sub" || IsPredicate(node.op)) ||
      !IsNumberOrBool(node.input(0)->dtype()) || !size.is_static() ||
      size.value() > std::min(kLargestMask, elements_left))
    return std::nullopt;
  elements_left -= size.value();
  return ComputeBinary(node.op, *node.input(0)->constant(), *node.input(1)->constant(), type);
}

}  // namespace

bool FoldMasks(Graph& graph) {
  int64_t elements_left = 1 << 20;
  return RewriteNodes(graph, [&](Builder& b, Node& node) -> Values {
    const auto is_constant = [](const Value* x) { return x != nullptr && x->constant(); };
    if (node.inputs().empty() || !std::ranges::all_of(node.inputs(), is_constant) ||
        !(IsElementwise(node.op) || MovesElements(node.op)))
      return {};
    const std::optional<std::vector<Tensor>> folded = Evaluate(node);
    const std::optional<Tensor> result =
        folded ? folded->front() : OuterResult(node, elements_left);
    if (!result) return {};
    Value* constant = b.Constant(*result);
    RecordFolding(node, *constant->producer());
    return {constant};
  });
}

}  // namespace tf2onnx
