// Keeps the data of a dynamically quantized model in floats; see onnx_ops/formulas/own_range.h.
#include "legalize/spelling/rules.h"
#include "onnx_ops/formulas/own_range.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

Value* WithoutCastsOfSums(const Node& node) {
  const Node* product = node.op == "Cast" ? ProductOfSteps(node.output()) : nullptr;
  return product != nullptr ? product->output() : nullptr;
}

Value* StepsInFloats(Builder& b, const Node& node) {
  const Node* rounding = node.op == "Dequantize" ? OwnRangeRounding(node.output()) : nullptr;
  if (rounding == nullptr) return nullptr;
  Value* zero = b.Cast(rounding->input(2), DType::kFloat32);
  Value* steps = b.Op("Round", {b.Div(rounding->input(0), rounding->input(1))});
  return b.Min(b.Max(steps, b.Op("Neg", {zero})), b.Sub(UINT8_MAX, zero));
}

}  // namespace

bool RoundOwnRangesInFloats(Graph& graph) {
  // The Casts go first, as they are recognised by the Dequantizes above them.
  const bool lost_casts =
      RewriteNodes(graph, [](Builder&, Node& node) { return OneOrNone(WithoutCastsOfSums(node)); });
  const bool lost_levels =
      RewriteNodes(graph, [](Builder& b, Node& node) { return OneOrNone(StepsInFloats(b, node)); });
  return lost_casts || lost_levels;
}

}  // namespace tf2onnx
