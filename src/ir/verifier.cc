#include "ir/verifier.h"

#include "ir/regions.h"
#include "ir/traversal.h"

namespace tf2onnx {

void Verify(const Graph& graph) {
  ValueSet defined;
  defined.reserve(graph.nodes().size());
  const auto define = [&](const Value* value) {
    for (const Use& use : value->uses()) {
      if (use.node->optional_input(use.index) != value) {
        FailInternal("a use by ", use.node->op, " ", use.node->name, " is stale");
      }
    }
    const Tensor* tensor = value->constant();
    if (tensor != nullptr &&
        (tensor->dtype() != value->dtype() || StaticSizes(value->type.shape) != tensor->shape())) {
      FailInternal("the constant ", value->producer()->name, " has the wrong type");
    }
    defined.insert(value);
  };
  for (const Value* input : graph.inputs()) define(input);
  for (const Node& node : graph.nodes()) {
    for (const Value* input : node.inputs()) {
      if (input != nullptr && !defined.contains(input)) {
        FailInternal(node.op, " ", node.name, " uses a value before it is defined");
      }
    }
    if (OwnInputCount(node) < 0) FailInternal(node.op, " ", node.name, " lacks a capture");
    for (const Graph* region : RegionsOf(node)) Verify(*region);
    for (int64_t i = 0; i < node.output_count(); ++i) define(node.output(i));
  }
  for (const Value* output : graph.outputs()) {
    if (!defined.contains(output)) FailInternal("an output of the graph is not defined");
  }
}

}  // namespace tf2onnx
