#include <algorithm>

#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/moves/passes.h"

namespace tf2onnx {
namespace {

bool OnlyPicksElements(const Node* node) {
  return node != nullptr &&
         (MovesElements(node->op) || IsOneOf(node->op, {"Gather", "Slice", "Split"}));
}

// The last pair of a chain stays, so that the op below it still reads a Dequantize.
Value* WithoutRounding(const Node& dequantize) {
  constexpr int kLongestChain = 16;
  const Value* scale = dequantize.input(1);
  const Value* zero = dequantize.input(2);
  const Node* quantize = MadeBy(dequantize.input(0), "Quantize");
  const auto moves = [](const Use& use) {
    return use.node->op == "Shape" || OnlyPicksElements(use.node);
  };
  if (quantize == nullptr || !HasParameters(*quantize, scale, zero) || scale->rank() > 0 ||
      zero->rank() > 0 || !std::ranges::all_of(dequantize.output()->uses(), moves))
    return nullptr;
  const Value* top = quantize->input(0);
  for (int i = 0; i < kLongestChain && OnlyPicksElements(top->producer()); ++i)
    top = top->producer()->input(0);
  return LevelsAbove(top, scale, zero) != nullptr ? quantize->input(0) : nullptr;
}

}  // namespace

bool DropRepeatedRounding(Graph& graph) {
  return RewriteNodes(graph, [](Builder& /*b*/, Node& node) {
    return OneOrNone(node.op == "Dequantize" ? WithoutRounding(node) : nullptr);
  });
}

}  // namespace tf2onnx
