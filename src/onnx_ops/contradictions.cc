#include "onnx_ops/contradictions.h"

#include "ir/match.h"
#include "ir/regions.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

void Learn(Value& value, const Shape& shape) {
  if (!value.type.list) value.type.shape = Merge(value.type.shape, shape);
}

void CheckRegions(Node& node) {
  const std::vector<Graph*> regions = RegionsOf(node);
  for (Graph* region : regions) {
    for (Value* input : region->inputs()) {
      if (const Value* captured = CapturedBy(node, input)) Learn(*input, captured->type.shape);
    }
    FailOnContradiction(*region);
  }
  for (int64_t i = 0; node.op == "If" && i < node.output_count(); ++i) {
    Learn(*node.output(i),
          Join(regions[0]->outputs()[i]->type.shape, regions[1]->outputs()[i]->type.shape));
  }
}

Values Rebuild(Builder& builder, Node& node) {
  if (IsOneOf(node.op, {"If", "Loop"})) {
    CheckRegions(node);
    return {};
  }
  if (node.op.starts_with("List") || SplitCustomOp(node.op)) return {};
  Values results = builder.MultiOp(node.op, node.inputs(), node.attributes, node.output_count());
  for (Value* output : node.outputs()) Learn(*output, results[output->index()]->type.shape);
  return results;
}

}  // namespace

void FailOnContradiction(Graph& graph) { RewriteNodes(graph, Rebuild); }

}  // namespace tf2onnx
