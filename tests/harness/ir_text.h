#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "gmock/gmock.h"
#include "ir/parser.h"
#include "ir/traversal.h"
#include "ir/verifier.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/infer.h"

namespace tf2onnx {

// Parses ONNX ops and infers their types, but neither folds nor simplifies them.
inline std::unique_ptr<Graph> Typed(std::string_view text) {
  auto graph = ParseGraph(text);
  for (Node& node : graph->nodes()) {
    if (node.op != "Constant") InferTypes(node);
  }
  return graph;
}

// Sends the parsed nodes through the builder, as a handler would.
inline std::unique_ptr<Graph> Built(std::string_view text) {
  auto graph = ParseGraph(text);
  Builder builder(*graph);
  for (Value* input : graph->inputs()) builder.Refine(input, input->type.shape);
  for (Node& node : graph->nodes()) {
    if (node.op == "Constant") continue;
    builder.InsertBefore(&node);
    const Values built =
        builder.MultiOp(node.op, node.inputs(), node.attributes, node.output_count());
    for (Value* output : node.outputs()) output->ReplaceUsesWith(built[output->index()]);
  }
  EraseUnusedNodes(*graph);
  return graph;
}

// The ops of a sound graph in order, without the constants.
inline std::vector<std::string> OpsOf(const Graph& graph) {
  Verify(graph);
  std::vector<std::string> ops;
  for (const Node& node : graph.nodes()) {
    if (node.op != "Constant") ops.push_back(node.op);
  }
  return ops;
}

inline auto FailsWith(const std::string& words) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(words));
}

}  // namespace tf2onnx
