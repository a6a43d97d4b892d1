#include <random>

#include "ir/regions.h"
#include "legalize/onnx/passes.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {

void SeedRandomOpsInRegions(Graph& model) {
  std::vector<Node*> in_regions;
  int graphs_that_draw = 0;
  ForEachGraph(model, [&](Graph& graph) {
    bool draws = false;
    for (Node& node : graph.nodes()) {
      // Dropout draws from one generator for the whole process.
      if (!IsRandom(node.op) || node.op == "Dropout") continue;
      draws = true;
      if (&graph != &model) in_regions.push_back(&node);
    }
    graphs_that_draw += draws;
  });
  if (graphs_that_draw < 2) return;
  // Seeds such as 1, 2 and 3 would give streams that are multiples of each other. The attribute is
  // a float, which holds 24 bits.
  std::mt19937
      seeds;  // NOLINT(bugprone-random-generator-seed): the same model gives the same bytes.
  for (Node* node : in_regions) node->attributes.Set("seed", static_cast<float>(seeds() >> 8));
}

}  // namespace tf2onnx
