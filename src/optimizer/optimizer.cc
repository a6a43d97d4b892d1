#include "optimizer/optimizer.h"

#include <functional>

#include "ir/regions.h"
#include "ir/verifier.h"
#include "optimizer/passes.h"

namespace tf2onnx {
namespace {

struct Pass {
  const char* name;
  std::function<bool(Graph&)> run;
};

// Cells are recognised before their arithmetic is fused, and fusions before it is folded. Folding
// comes before the layout: it looks through Transposes, and leaves that pass less to move.
std::vector<Pass> Passes(int opset, const Log& log) {
  return {
      {"merge-duplicates", MergeDuplicates},
      {"simplify-loops", SimplifyLoops},
      {"fuse-recurrent", [&log](Graph& graph) { return FuseRecurrentLoops(graph, log); }},
      {"join-directions", JoinDirections},
      {"merge-weights", MergeEqualWeights},
      {"einsum-to-matmul", TurnEinsumIntoMatMul},
      {"simplify-products", SimplifyProducts},
      {"fuse-activations", [opset](Graph& graph) { return FuseActivations(graph, opset); }},
      {"fuse-gelu", [opset](Graph& graph) { return FuseGelu(graph, opset); }},
      {"fuse-layer-norm", [opset](Graph& graph) { return FuseLayerNormalization(graph, opset); }},
      {"fold-affine", FoldAffineIntoWeights},
      {"fold-pad", FoldPadIntoWindow},
      {"layout", OptimizeLayout},
      {"fold-transpose", FoldTransposeIntoDense},
      {"global-pools", UseGlobalPools},
      {"cheaper-ops", [opset](Graph& graph) { return ChooseCheaperOps(graph, opset); }},
      {"simplify-shapes", SimplifyShapes},
      {"tied-weights", ShareTiedWeights},
      {"merge-duplicates", MergeDuplicates},
  };
}

}  // namespace

void Optimize(Graph& graph, int opset, const Log& log,
              const std::function<void(std::string_view)>& changed_by) {
  for (const Pass& pass : Passes(opset, log)) {
    try {
      bool changed = false;
      ForEachGraph(graph, [&](Graph& each) { changed = pass.run(each) || changed; });
      if (!changed) continue;
      Verify(graph);
    } catch (const Error& error) {
      Fail(error.kind(), "in the pass ", pass.name, ": ", error.what());
    }
    changed_by(pass.name);
  }
}

}  // namespace tf2onnx
