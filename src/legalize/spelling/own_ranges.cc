// Keeps the data of a dynamically quantized model in floats; see onnx_ops/formulas/own_range.h.
#include "ir/match.h"
#include "legalize/spelling/rules.h"
#include "onnx_ops/formulas/own_range.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

Value* WithoutCastsOfSums(Builder& b, const Node& node) {
  if (node.op != "Cast" || node.output()->dtype() != DType::kFloat32) return nullptr;
  if (const Node* product = ProductOfSteps(node.output())) return product->output();
  const Node* biased = MadeBy(node.input(0), "Add");
  if (biased == nullptr || node.input(0)->dtype() != DType::kInt32) return nullptr;
  const Node* sums = MadeBy(biased->input(0), "Cast");
  const Node* product = sums != nullptr ? ProductOfSteps(sums->input(0)) : nullptr;
  if (product == nullptr) return nullptr;
  return b.Add(product->output(), b.Cast(biased->input(1), DType::kFloat32));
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
  const bool lost_casts = RewriteNodes(
      graph, [](Builder& b, Node& node) { return OneOrNone(WithoutCastsOfSums(b, node)); });
  const bool lost_levels =
      RewriteNodes(graph, [](Builder& b, Node& node) { return OneOrNone(StepsInFloats(b, node)); });
  return lost_casts || lost_levels;
}

}  // namespace tf2onnx
