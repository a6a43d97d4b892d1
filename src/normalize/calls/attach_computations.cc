#include "normalize/calls/attach_computations.h"

#include <memory>
#include <string>

#include "base/limits.h"
#include "ir/traversal.h"
#include "normalize/calls/inline_calls.h"
#include "tf_ops/xla_computations.h"

namespace tf2onnx {

void AttachComputations(Graph& graph, FunctionLibrary& functions) {
  int64_t added_nodes = 0;
  for (Node& node : graph.nodes()) {
    if (node.defect) continue;
    int position = 0;
    try {
      for (const std::string_view attribute : ComputationsOf(node.op)) {
        if (added_nodes > kMostNodesAfterInlining)
          FailUnsupported("inlining gives more than ", kMostNodesAfterInlining, " nodes");
        const std::shared_ptr<Graph> body =
            functions.Instantiate(node.attributes.Get<FunctionRef>(attribute), "");
        InlineCalls(*body, functions);
        added_nodes += std::ssize(body->nodes());
        body->results().control_inputs.clear();
        for (Node& inner : body->nodes()) inner.control_inputs.clear();
        body->KeepOnly(Upstream(Producers(body->outputs()), Edges::kData));
        node.attributes.Set(ComputationAttribute(attribute), Region{body, position++});
      }
    } catch (const Error& error) {
      node.defect = error;
    }
  }
}

}  // namespace tf2onnx
