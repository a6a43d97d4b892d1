#include "legalize/quantize/plan.h"

#include "ir/regions.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/tensor_math.h"
#include "tf_ops/target_ops.h"

namespace tf2onnx {

void WidenHalvedWeights(Graph& graph) {
  const auto widen = [](Builder& b, Node& node) {
    const Tensor* halves = EmittedOp(node) == "Dequantize" ? node.input(0)->constant() : nullptr;
    if (halves == nullptr || halves->dtype() != DType::kFloat16) return Values{};
    return Values{
        b.Constant(Tensor::Derived("widened", {*halves}, Converted(*halves, DType::kFloat32)))};
  };
  ForEachGraph(graph, [&](Graph& each) { RewriteNodes(each, widen); });
}

QuantizingPlan PlanQuantizing(Graph& graph, const SeenRanges* ranges, const NodeSet& kept) {
  // Smaller weights save little, and each of their errors counts for more.
  constexpr int64_t kFewestWeights = 1024;
  QuantizingPlan plan;
  SeenRanges known;
  if (ranges != nullptr) {
    known = *ranges;
    plan.integer_nodes = ChooseIntegerNodes(graph, known, kept, plan.weights);
    plan.levels = ChooseLevels(graph, plan.integer_nodes, known);
  }
  ForEachGraph(graph, [&](const Graph& each) {
    for (const Node& node : each.nodes()) {
      const std::optional<WeightsInput> input = WeightsOf(node);
      if (!input || plan.integer_nodes.contains(&node) || kept.contains(&node) ||
          node.input(input->index)->constant()->size() < kFewestWeights ||
          !plan.weights.CanRound(node, *input))
        continue;
      const auto data = known.find(node.input(0));
      plan.narrowed_nodes[&node] =
          input->suits_rounded_data && (data == known.end() || !data->second.is_wide);
    }
  });
  return plan;
}

}  // namespace tf2onnx
