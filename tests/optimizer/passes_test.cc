#include "optimizer/cleanup/passes.h"

#include "harness/ir_text.h"
#include "optimizer/fusion/passes.h"
#include "optimizer/layout/min_cut.h"
#include "optimizer/layout/passes.h"
#include "optimizer/loops/passes.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;

TEST(MergeDuplicates, MergesEqualNodesButNotRandomOnes) {
  const auto graph = Typed(R"(graph(%x: float32[2]) {
    %one = Constant() {value=float32[]{1}}
    %also_one = Constant() {value=float32[]{1}}
    %a = Add(%x, %one)
    %b = Add(%x, %also_one)
    %c = RandomUniformLike(%x)
    %d = RandomUniformLike(%x)
    return %a, %b, %c, %d })");
  EXPECT_TRUE(MergeDuplicates(*graph));
  EXPECT_THAT(OpsOf(*graph), ElementsAre("Add", "RandomUniformLike", "RandomUniformLike"));
}

std::string ConvThen(std::string_view rest) {
  return absl::StrCat(R"(graph(%x: float32[1,1,2]) {
    %w = Constant() {value=float32[2,1,1]{1,2}}
    %c = Constant() {value=float32[2]{10,100}}
    %conv = Conv(%x, %w) {kernel_shape=[1]}
    %last = Transpose(%conv) {perm=[0,2,1]})",
                      rest);
}

TEST(FoldAffine, ScalesWeightsAndBiasThroughATranspose) {
  const auto graph = Typed(ConvThen("%a = Sub(%last, %c) %y = Mul(%c, %a) return %y }"));
  EXPECT_TRUE(FoldAffineIntoWeights(*graph));
  ASSERT_THAT(OpsOf(*graph), ElementsAre("Conv", "Transpose"));
  const Node* conv = graph->outputs()[0]->producer()->input(0)->producer();
  EXPECT_THAT(conv->input(1)->constant()->ToDoubles(), ElementsAre(10, 200));
  EXPECT_THAT(conv->input(2)->constant()->ToDoubles(), ElementsAre(-100, -10000));
}

TEST(FoldAffine, LeavesOtherAxesAndSharedResults) {
  EXPECT_FALSE(FoldAffineIntoWeights(*Typed(ConvThen("%y = Mul(%conv, %c) return %y }"))));
  EXPECT_FALSE(FoldAffineIntoWeights(*Typed(ConvThen("%y = Mul(%last, %c) return %y, %conv }"))));
}

bool FoldsPad(std::string_view pads, std::string_view fill) {
  return FoldPadIntoWindow(
      *Typed(absl::StrCat("graph(%x: float32[1,1,5]) { %pads = Constant() {value=int64[6]{", pads,
                          "}} %fill = Constant() {value=float32[]{", fill, R"(}}
      %w = Constant() {value=float32[1,1,3]{1}}
      %padded = Pad(%x, %pads, %fill)
      %y = Conv(%padded, %w) {kernel_shape=[3]} return %y })")));
}

TEST(FoldPad, TakesOnlySpatialZeros) {
  EXPECT_TRUE(FoldsPad("0,0,1,0,0,2", "0"));
  EXPECT_FALSE(FoldsPad("0,0,1,0,0,2", "1"));
  EXPECT_FALSE(FoldsPad("1,0,1,0,0,2", "0"));
}

TEST(Layout, CancelsTransposesAroundABranchingRegion) {
  const auto graph = Typed(R"(graph(%x: float32[2,3,4,5]) {
    %bias = Constant() {value=float32[3]{1,2,3}}
    %last = Transpose(%x) {perm=[0,2,3,1]}
    %a = Relu(%last)
    %b = Add(%last, %bias)
    %joined = Concat(%a, %b) {axis=3}
    %y = Transpose(%joined) {perm=[0,3,1,2]}
    return %y })");
  EXPECT_TRUE(OptimizeLayout(*graph));
  EXPECT_THAT(OpsOf(*graph), ElementsAre("Relu", "Add", "Concat"));
  EXPECT_EQ(graph->outputs()[0]->producer()->attributes.Get<int64_t>("axis"), 1);
}

TEST(Layout, DoesNotTradeOneTransposeForTwo) {
  const auto graph = Typed(R"(graph(%x: float32[2,3,4,5]) {
    %last = Transpose(%x) {perm=[0,2,3,1]}
    %a = Relu(%last)
    %b = Neg(%last)
    return %a, %b })");
  EXPECT_FALSE(OptimizeLayout(*graph));
}

TEST(Layout, EndsAtAGlobalPool) {
  const auto graph = Typed(R"(graph(%x: float32[2,3,4,5]) {
    %axes = Constant() {value=int64[2]{1,2}}
    %last = Transpose(%x) {perm=[0,2,3,1]}
    %y = ReduceMean(%last, %axes) {keepdims=0}
    return %y })");
  EXPECT_TRUE(OptimizeLayout(*graph));
  EXPECT_THAT(OpsOf(*graph), ElementsAre("ReduceMean"));
}

TEST(FoldTranspose, ReordersTheRowsOfADenseLayer) {
  const auto graph = Typed(R"(graph(%x: float32[1,2,3]) {
    %flat = Constant() {value=int64[2]{1,6}}
    %w = Constant() {value=float32[6,1]{0,1,2,3,4,5}}
    %last = Transpose(%x) {perm=[0,2,1]}
    %rows = Reshape(%last, %flat)
    %y = MatMul(%rows, %w) return %y })");
  EXPECT_TRUE(FoldTransposeIntoDense(*graph));
  ASSERT_THAT(OpsOf(*graph), ElementsAre("Reshape", "MatMul"));
  EXPECT_THAT(graph->outputs()[0]->producer()->input(1)->constant()->ToDoubles(),
              ElementsAre(0, 2, 4, 1, 3, 5));
}

TEST(CheaperOps, UsesReshapeAndBatchNormalization) {
  const auto graph = Typed(R"(graph(%x: float32[n,1,1,2]) {
    %c = Constant() {value=float32[2,1,1]{2,3}}
    %first = Transpose(%x) {perm=[0,3,1,2]}
    %scaled = Mul(%first, %c)
    %y = Add(%scaled, %c) return %y })");
  EXPECT_TRUE(ChooseCheaperOps(*graph, 15));
  EXPECT_THAT(OpsOf(*graph), ElementsAre("Reshape", "BatchNormalization"));
}

TEST(SimplifyLoops, TurnsACounterIntoATripCount) {
  ExpectRewrite({"simplify-loops", SimplifyLoops}, R"(graph(%x: float32[2], %n: int64[]) {
    %first = Less(0, %n)
    %count, %y = Loop(_, %first, 0, %x, %n) {body=graph(%i: int64[], %go: bool[], %k: int64[],
                                                        %v: float32[2]; %n: int64[]) {
      %next = Add(%k, 1)
      %more = Less(%next, %n)
      %w = Neg(%v)
      return %more, %next, %w }} : int64[], float32[2]
    return %y })",
                R"(
    %y = Loop(%n, _, %x) {body=graph(%i: int64[], %go: bool[], %v: float32[2]) {
      %w = Neg(%v)
      return %go, %w }}
    return %y)");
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
                ElementsAre(true, false, true, prefer == MinCut::Prefer::kSourceSide));
  }
}

}  // namespace
}  // namespace tf2onnx
