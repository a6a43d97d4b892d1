#include "optimizer/optimizer.h"

#include "optimizer/cleanup/passes.h"
#include "optimizer/fusion/passes.h"
#include "optimizer/layout/passes.h"
#include "optimizer/loops/passes.h"

namespace tf2onnx {

// Cells are recognised before their arithmetic is fused, and fusions before it is folded. Folding
// comes before the layout: it looks through Transposes, and leaves that pass less to move.
std::vector<Pass> OptimizerPasses(int opset, const Log& log) {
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

}  // namespace tf2onnx
