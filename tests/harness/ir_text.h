#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "gmock/gmock.h"
#include "ir/parser.h"
#include "ir/pass.h"
#include "ir/traversal.h"
#include "ir/verifier.h"
#include "onnx_ops/builder.h"

namespace tf2onnx {

// Parses ONNX ops and infers the types that the text leaves out, but neither folds nor simplifies.
// A node with regions must state its types.
std::unique_ptr<Graph> Typed(std::string_view text);

// Runs the pass on Typed(input), regions included, and expects the graph `expected`:
//
//   ExpectRewrite({"fuse-relu", FuseRelu},
//                 "graph(%x: float32[2]) { %y = Max(%x, 0.0) return %y }",
//                 "%y = Relu(%x) return %y");
//
// `expected` may be a whole graph, or only its body if the inputs stay the same. Not compared are
// names, comments, the order of nodes, unused nodes, whether small constants are shared, and the
// types that `expected` leaves out.
void ExpectRewrite(const Pass& pass, std::string_view input, std::string_view expected);

// Expects that the pass leaves the graph as it is, and reports no change.
void ExpectNoRewrite(const Pass& pass, std::string_view input);

// Compares as ExpectRewrite() does, for a graph that was made in another way. It alters `graph`.
void ExpectGraph(Graph& graph, std::string_view expected);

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
