
#include <algorithm>
#include <ranges>

#include "ir/match.h"
#include "legalize/onnx/passes.h"
#include "legalize/onnx/runtime_patterns.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/op_traits.h"
#include "optimizer/algebra/algebra.h"

namespace tf2onnx {
namespace {

bool IsHalf(const Value* value) { return value != nullptr && value->dtype() == DType::kFloat16; }

bool Jumps(const Node& node) {
  return RoundsOrCompares(node) ||
         IsOneOf(node.op, {"ArgMax", "ArgMin", "IsInf", "IsNaN", "Sign", "TopK"});
}

}  // namespace

NodeSet RoundWhereItShows(Graph& graph) {
  NodeSet rounded;
  ValueSet shown;
  for (Node& node : std::views::reverse(graph.nodes())) {
    if (std::ranges::none_of(node.inputs(), IsHalf)) continue;
    const bool passes_on = node.output_count() == 1 && shown.contains(node.output()) &&
                           (IsElementwise(node.op) || MovesElements(node.op));
    if (!passes_on && !Jumps(node)) continue;
    if (passes_on && !IsElementwise(node.op)) {
      shown.insert(node.input(0));
      continue;
    }
    rounded.insert(&node);
    for (Value* input : node.inputs() | std::views::filter(IsHalf)) shown.insert(input);
  }
  Builder builder(graph);
  for (Node& node : graph.nodes()) {
    if (!rounded.contains(&node)) continue;
    builder.InsertBefore(&node);
    builder.SetOrigin(node.name);
    for (int64_t i = 0; i < std::ssize(node.inputs()); ++i) {
      Value* input = node.inputs()[i];
      Node* above = IsHalf(input) ? input->producer() : nullptr;
      if (above == nullptr || rounded.contains(above) || IsOneOf(above->op, {"Cast", "Constant"})) {
        continue;
      }
      node.SetInput(i, InItsOwnShape(builder, input));
    }
  }
  return rounded;
}

}  // namespace tf2onnx
