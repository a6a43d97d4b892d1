#pragma once

#include "ir/traversal.h"
#include "legalize/quantize/ranges.h"
#include "legalize/quantize/weight_store.h"

// Quantizes a float graph that is spelled for TFLite, by inserting Quantize and Dequantize. The
// plan is made first, so that a caller may add outputs to watch without changing it.
namespace tf2onnx {

struct QuantizingPlan {
  // The nodes of the main graph that become int8 kernels.
  NodeSet integer_nodes;
  // Of their results, and of the data that they take from float nodes and from inputs.
  absl::flat_hash_map<const Value*, Grid> levels;
  // The other nodes whose weights become int8, in any graph, and whether their data may be rounded.
  absl::flat_hash_map<const Node*, bool> narrowed_nodes;
  WeightStore weights;
};

// Makes float32 constants of the weights that the source stores as float16. It comes first.
void WidenHalvedWeights(Graph& graph);

// Without `ranges`, only weights are rounded. The `kept` nodes stay as they are.
QuantizingPlan PlanQuantizing(Graph& graph, const SeenRanges* ranges, const NodeSet& kept);

void ApplyQuantizing(Graph& graph, QuantizingPlan& plan);

// The parts of PlanQuantizing(). The first adds the ranges of the constants that it looks at.

NodeSet ChooseIntegerNodes(const Graph& graph, SeenRanges& ranges, const NodeSet& kept,
                           WeightStore& weights);
absl::flat_hash_map<const Value*, Grid> ChooseLevels(const Graph& graph, const NodeSet& nodes,
                                                     const SeenRanges& ranges);

}  // namespace tf2onnx
