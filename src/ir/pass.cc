#include "ir/pass.h"

#include "ir/regions.h"
#include "ir/verifier.h"

namespace tf2onnx {

void RunPasses(Graph& graph, const std::vector<Pass>& passes, bool optimize,
               const StageObserver& changed_by) {
  for (const Pass& pass : passes) {
    if (pass.is_optional && !optimize) continue;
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
