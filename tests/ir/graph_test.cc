#include "ir/graph.h"

#include "harness/ir_text.h"
#include "ir/printer.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;

TEST(GraphText, PrintsWhatItParsed) {
  const std::string text = R"(graph(%x: float32[batch,?,3], %any: int64[...]) {
  %0 = Constant() {value=float32[2]{0.1,-inf}} : float32[2]  # 0
  %1, %2 = Op(%x, _, %0) {a=1, b=2.0, c="q\"", d=[1,2], e=[0.5], f=int8, g=true, h=@f, i=shape[?]} : bool[], string[1]  # 1
  return %2, %any
}
)";
  EXPECT_EQ(ToString(*ParseGraph(text)), text);
}

TEST(GraphText, NamesTheLineOfAMistake) {
  EXPECT_THAT([] { ParseGraph("graph() {\n %a = Neg(%b)\n return %a }"); }, FailsWith("line 2"));
}

TEST(Graph, KeepsUsesRightThroughEdits) {
  const auto graph = ParseGraph(R"(graph(%x: int32[], %y: int32[]) {
    %a = Add(%x, %x)
    %b = Mul(%a, %x)
    return %b, %x })");
  graph->inputs()[0]->ReplaceUsesWith(graph->inputs()[1]);
  EXPECT_EQ(graph->inputs()[1]->uses().size(), 4);
  graph->results().SetInput(0, graph->first()->output());
  EraseUnusedNodes(*graph);
  EXPECT_THAT(OpsOf(*graph), ElementsAre("Add"));
  EXPECT_EQ(graph->inputs()[1]->uses().size(), 3);
}

TEST(Graph, FindsACycleAndAUseBeforeItsDefinition) {
  const auto graph = ParseGraph("graph(%x: int32[]) { %a = Neg(%x) %b = Neg(%a) return %b }");
  graph->first()->SetInput(0, graph->outputs()[0]);
  EXPECT_THAT([&] { Verify(*graph); }, FailsWith("before it is defined"));
  EXPECT_THAT([&] { Upstream({graph->first()}, Edges::kData); }, FailsWith("cycle"));
}

TEST(Graph, WalksADeepChainWithoutRecursion) {
  Graph graph;
  Value* value = graph.AddInput("x", {});
  for (int i = 0; i < 300'000; ++i) value = graph.AddNode("Neg", "", {value})->AddOutput({});
  EXPECT_EQ(Upstream({value->producer()}, Edges::kData).size(), 300'000);
}

}  // namespace
}  // namespace tf2onnx
