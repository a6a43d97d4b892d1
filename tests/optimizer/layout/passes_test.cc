#include "absl/strings/substitute.h"
#include "optimizer/layout/min_cut.h"
#include "optimizer/pass_under_test.h"

namespace tf2onnx {
namespace {

TEST(Layout, CancelsTransposesAroundABranchingRegion) {
  ExpectBecomes(R"(graph(%x: float32[2,3,4,5]) {
    %last = Transpose(%x) {perm=[0,2,3,1]}
    %a = Relu(%last)
    %b = Add(%last, float32[3]{1,2,3})
    %joined = Concat(%a, %b) {axis=3}
    %y = Transpose(%joined) {perm=[0,3,1,2]} return %y })",
                R"(
    %a = Relu(%x)
    %b = Add(%x, float32[1,3,1,1]{1,2,3})
    %y = Concat(%a, %b) {axis=1} return %y)");
}

TEST(Layout, CancelsTransposesThatMeet) {
  ExpectBecomes(R"(graph(%x: float32[2,3,4,5]) {
    %last = Transpose(%x) {perm=[0,2,3,1]}
    %y = Transpose(%last) {perm=[0,3,1,2]} return %y })",
                "return %x");
}

TEST(Layout, DoesNotTradeOneTransposeForTwo) {
  ExpectStays(R"(graph(%x: float32[2,3,4,5]) {
    %last = Transpose(%x) {perm=[0,2,3,1]}
    %a = Relu(%last)
    %b = Neg(%last) return %a, %b })");
}

TEST(Layout, EndsAtAGlobalPool) {
  ExpectBecomes(R"(graph(%x: float32[2,3,4,5]) {
    %last = Transpose(%x) {perm=[0,2,3,1]}
    %y = ReduceMean(%last, [1,2]) {keepdims=0} return %y })",
                R"(
    %y = ReduceMean(%x, [2,3]) {keepdims=0} return %y)");
}

TEST(FoldTranspose, ReordersTheRowsOfADenseLayer) {
  const char* text = R"(graph(%x: float32[1,2,3]) {
    %last = Transpose(%x) {perm=$0}
    %rows = Reshape(%last, [1,6])
    %y = MatMul(%rows, float32[6,1]{0,1,2,3,4,5}) return %y })";
  ExpectBecomes(absl::Substitute(text, "[0,2,1]"), R"(
    %rows = Reshape(%x, [1,6])
    %y = MatMul(%rows, float32[6,1]{0,2,4,1,3,5}) return %y)");
  ExpectStays(absl::Substitute(text, "[2,1,0]"), "the Transpose moves the batch axis");
}

TEST(MinCut, BreaksTiesTheWayItIsAsked) {
  for (const auto prefer : {MinCut::Prefer::kSourceSide, MinCut::Prefer::kSinkSide}) {
    MinCut cut;
    const int bound = cut.AddVertex();
    const int tied = cut.AddVertex();
    cut.AddEdge(MinCut::kSource, bound, 5);
    cut.AddEdge(bound, tied, 2);
    cut.AddEdge(tied, MinCut::kSink, 2);
    EXPECT_THAT(cut.Solve(prefer),
                testing::ElementsAre(true, false, true, prefer == MinCut::Prefer::kSourceSide));
  }
}

}  // namespace
}  // namespace tf2onnx
