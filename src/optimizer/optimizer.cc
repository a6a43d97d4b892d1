#include "optimizer/optimizer.h"

#include <array>

#include "ir/regions.h"
#include "ir/verifier.h"
#include "optimizer/passes.h"

namespace tf2onnx {
namespace {

struct Pass {
  const char* name;
  bool (*run)(Graph&);
};

// Folding comes first: it looks through Transposes, and leaves the layout pass less to move.
constexpr auto kPasses = std::to_array<Pass>({
    {"merge-duplicates", MergeDuplicates},
    {"fold-affine", FoldAffineIntoWeights},
    {"fold-pad", FoldPadIntoWindow},
    {"layout", OptimizeLayout},
    {"fold-transpose", FoldTransposeIntoDense},
    {"cheaper-ops", ChooseCheaperOps},
    {"merge-duplicates", MergeDuplicates},
});

}  // namespace

void Optimize(Graph& graph, const Log& log) {
  for (const Pass& pass : kPasses) {
    try {
      bool changed = false;
      ForEachGraph(graph, [&](Graph& each) { changed = pass.run(each) || changed; });
      if (!changed) continue;
      Verify(graph);
    } catch (const Error& error) {
      Fail(error.kind(), "in the pass ", pass.name, ": ", error.what());
    }
    log.Detail("after ", pass.name, ": ", graph.nodes().size(), " nodes and constants");
  }
}

}  // namespace tf2onnx
