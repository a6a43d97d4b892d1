#include "optimizer/optimizer.h"

#include "optimizer/cleanup/passes.h"
#include "optimizer/fusion/passes.h"
#include "optimizer/layout/passes.h"
#include "optimizer/loops/passes.h"

namespace tf2onnx {

// The order matters. fuse-recurrent reads a cell's arithmetic, so it comes before the fusions that
// would hide it, and those come before fold-affine takes their constants. The folds come before the
// layout pass: they look through Transposes, and leave it fewer nodes to move. The fusions after it
// make ops that it can't move Transposes through.
std::vector<Pass> OptimizerPasses(const Target& target, const Log& log) {
  const int opset = target.opset;
  const auto logged = [&log](auto pass, auto... arguments) {
    return [=, &log](Graph& graph) { return pass(graph, arguments..., log); };
  };
  return {
      {"merge-duplicates", MergeDuplicates},
      {"fold-dequantize", logged(FoldIntoDequantize)},
      {"simplify-loops", SimplifyLoops},
      {"fuse-recurrent", logged(FuseRecurrentLoops, target)},
      {"join-directions", logged(JoinDirections)},
      {"merge-weights", MergeEqualWeights},
      {"einsum-to-matmul", TurnEinsumIntoMatMul},
      {"simplify-products", logged(SimplifyProducts)},
      {"fuse-activations", logged(FuseActivations, opset)},
      {"fuse-gelu", logged(FuseGelu, opset)},
      {"fuse-layer-norm", logged(FuseLayerNormalization, target)},
      {"fold-affine", logged(FoldAffineIntoWeights)},
      {"fold-pad", logged(FoldPadIntoWindow)},
      {"layout", OptimizeLayout},
      {"fold-transpose", logged(FoldTransposeIntoDense)},
      {"integer-products", logged(UseIntegerProducts, target)},
      {"fuse-rotary", logged(FuseRotaryEmbedding, opset)},
      {"fuse-attention", logged(FuseAttention, target)},
      {"global-pools", logged(UseGlobalPools)},
      {"cheaper-ops", [opset](Graph& graph) { return ChooseCheaperOps(graph, opset); }},
      {"fewer-copies", AvoidCopies},
      {"simplify-shapes", SimplifyShapes},
      {"tied-weights", ShareTiedWeights},
      {"merge-duplicates", MergeDuplicates},
  };
}

}  // namespace tf2onnx
