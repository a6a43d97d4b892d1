#include "ir/graph.h"

#include "harness/ir_text.h"
#include "ir/printer.h"
#include "ir/regions.h"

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

TEST(GraphText, PrintsTheRegionsThatItParsed) {
  const std::string text = R"(graph(%c: bool[], %x: float32[n], %l: list of int32[2]) {
  %0 = If(%c, %x, %c, %x) {a=1, then_branch=graph(; %x: float32[n]) {
    return %x
  }, else_branch=graph(; %c: bool[], %x: float32[n]) {
    %0 = Loop(_, %c, %x) {body=graph(%i: int64[], %go: bool[]; %x: float32[n]) {
      return %go, %x
    }} : float32[?,n]  # 0
    return %0
  }} : float32[...]  # 0
  return %0
}
)";
  const auto graph = ParseGraph(text);
  EXPECT_EQ(ToString(*graph), text);
  const Node& branch = *graph->first();
  EXPECT_EQ(CapturedBy(branch, RegionsOf(branch)[1]->inputs()[0]), graph->inputs()[0]);
  EXPECT_THAT([] { ParseGraph("graph() { %y = If() {a=graph(; %x: bool[]) { return }} return }"); },
              FailsWith("an input for each capture"));
}

TEST(GraphText, KeepsInputsWithClashingNamesApart) {
  Graph graph;
  for (const char* name : {"in2", "x", "x", "0"}) graph.AddInput(name, {DType::kBool, Dims{}});
  EXPECT_THAT(ToString(graph),
              testing::StartsWith("graph(%in2: bool[], %x: bool[], %in2_: bool[], %in3: bool[])"));
}

TEST(GraphText, ReadsInlineConstants) {
  EXPECT_EQ(
      ToString(*ParseGraph("graph() { %y = Op(0.5, -2, [0,1], int8[2]{3}) : bool[] return %y }")),
      R"(graph() {
  %0 = Constant() {value=float32[]{0.5}} : float32[]  # y
  %1 = Constant() {value=int64[]{-2}} : int64[]  # y
  %2 = Constant() {value=int64[2]{0,1}} : int64[2]  # y
  %3 = Constant() {value=int8[2]{3,3}} : int8[2]  # y
  %4 = Op(%0, %1, %2, %3) : bool[]  # y
  return %4
}
)");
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
