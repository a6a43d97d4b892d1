#include "gmock/gmock.h"
#include "harness/ir_text.h"
#include "pipeline/formats.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;

// Lowers a graph in IR text whose ops are of one dialect. Its Placeholders are the inputs.
Lowered LowerText(Graph& graph, Dialect dialect, const CustomOps& custom = {}) {
  Values inputs;
  for (Node& node : graph.nodes()) {
    node.dialect = dialect;
    node.attributes.Set("_opset", int64_t{kCanonicalOpset});
    if (node.op == "Placeholder") inputs.push_back(node.output());
  }
  return LowerAt(kDefaultOpset, {PortsFor(inputs), PortsFor(graph.outputs())},
                 {.custom_ops = custom});
}

std::unique_ptr<Graph> LoweredAs(Dialect dialect, const std::string& op) {
  const auto source = ParseGraph(R"(graph() {
    %x = Placeholder() : float32[2,3]
    %y = Mine(%x) : float32[...] return %y })");
  CustomOps custom;
  custom.handler_by_op["Mine"] = [&](NodeContext& node) {
    return node.LowerAs(dialect, op, node.inputs());
  };
  return LowerText(*source, Dialect::kTensorFlow, custom).graph;
}

TEST(LowerAs, GivesTheOpTheDefaultsOfItsDialect) {
  for (const auto& [dialect, alpha] :
       {std::pair(Dialect::kTensorFlow, 0.2F), {Dialect::kOnnx, 0.01F}}) {
    const auto graph = LoweredAs(dialect, "LeakyRelu");
    ASSERT_THAT(OpsOf(*graph), ElementsAre("LeakyRelu"));
    EXPECT_EQ(graph->outputs()[0]->producer()->attributes.Get<float>("alpha"), alpha);
  }
}

TEST(Lower, ReportsEachUnknownOpAndNothingThatFollowsFromOne) {
  for (const Dialect dialect : {Dialect::kTensorFlow, Dialect::kOnnx}) {
    const auto source = ParseGraph(R"(graph() {
      %x = Placeholder() : float32[2]
      %a = First(%x)  %b = Relu(%a)  %c = Second(%b)  %unneeded = Third(%x) return %c })");
    std::vector<std::string> ops;
    for (const Problem& problem : LowerText(*source, dialect).problems) ops.push_back(problem.op);
    EXPECT_THAT(ops, ElementsAre("First", "Second"));
  }
}

}  // namespace

}  // namespace tf2onnx
