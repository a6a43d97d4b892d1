#include "optimizer/moves/passes.h"

#include "harness/ir_text.h"
#include "ir/axes.h"
#include "legalize/spelling/rules.h"
#include "legalize/tflite/legalize.h"
#include "optimizer/moves/axis_order.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;

std::vector<std::string> OpsAfterMovePass(bool (*pass)(Graph&), std::string_view text) {
  const auto graph = Built(text);
  EXPECT_TRUE(pass(*graph));
  return OpsOf(*graph);
}

TEST(GatherSlices, NeedRisingEvenSteps) {
  const Pass pass = {"gather-slices", TurnGathersIntoSlices};
  ExpectRewrite(pass, "graph(%x: float32[7]) { %y = Gather(%x, [1,3,5]) {axis=0} return %y }",
                "%y = Slice(%x, [1], [6], [0], [2]) return %y");
  for (const char* indices : {"[1,3,4]", "[3,2]", "[2,2]"}) {
    ExpectNoRewrite(pass, absl::StrCat("graph(%x: float32[7]) { %y = Gather(%x, ", indices,
                                       ") {axis=0} return %y }"));
  }
}

TEST(FindShuffles, MakesAGatherOfChannels) {
  const Pass pass = {"find-shuffles", FindShuffles};
  const auto shuffle = [](const char* perm) {
    return absl::StrCat("graph(%x: float32[1,6,4,5]) { %a = Reshape(%x, [1,2,3,4,5]) ",
                        "%b = Transpose(%a) {perm=", perm,
                        "} %y = Reshape(%b, [1,6,4,5]) return %y }");
  };
  ExpectRewrite(pass, shuffle("[0,2,1,3,4]"), "%y = Gather(%x, [0,3,1,4,2,5]) {axis=1} return %y");
  ExpectNoRewrite(pass, shuffle("[0,2,1,4,3]"));
}

TEST(FoldShuffles, ReordersFiltersThatOnlyTheGatherNeeds) {
  const Pass pass = {"fold-shuffles", FoldShufflesIntoFilters};
  const std::string start = R"(graph(%x: float32[1,1,2]) {
    %conv = Conv(%x, float32[3,1,1]{1,2,3}) {kernel_shape=[1]}
    %y = Gather(%conv, [2,0,1]) {axis=1})";
  ExpectRewrite(pass, start + " return %y }",
                "%y = Conv(%x, float32[3,1,1]{3,1,2}) {kernel_shape=[1]} return %y");
  ExpectNoRewrite(pass, start + " return %y, %conv }");
}

TEST(ShuffleTransposes, TakeOnlyATransposedMatrixOfIndices) {
  EXPECT_THAT(OpsAfterMovePass(TurnShufflesIntoTransposes, R"(graph(%x: float32[5,6]) {
                %y = Gather(%x, [0,3,1,4,2,5]) {axis=1} return %y })"),
              ElementsAre("Reshape", "Transpose", "Reshape"));
  ExpectNoRewrite({"shuffle-transposes", TurnShufflesIntoTransposes},
                  "graph(%x: float32[5,6]) { %y = Gather(%x, [0,3,1,4,5,2]) {axis=1} return %y }");
}

TEST(ComposeMoves, CancelsTransposesAroundAReshape) {
  const auto chain = [](const char* shape) {
    return absl::StrCat("graph(%x: float32[2,3,4]) { %a = Transpose(%x) {perm=[2,0,1]} ",
                        "%b = Reshape(%a, ", shape,
                        ") %y = Transpose(%b) {perm=[1,0]} return %y }");
  };
  EXPECT_THAT(OpsAfterMovePass(ComposeMoves, chain("[4,6]")), ElementsAre("Reshape"));
  ExpectNoRewrite({"compose-moves", ComposeMoves}, chain("[6,4]"));
}

TEST(Deinterleave, NeedsALargeTensorOfWhichAllIsTaken) {
  const auto slices = [](const char* rows, const char* step) {
    return absl::StrCat("graph(%x: float32[", rows, ",8]) { %a = Slice(%x, [0], [8], [1], [", step,
                        "]) %b = Slice(%x, [1], [8], [1], [", step, "]) return %a, %b }");
  };
  EXPECT_THAT(OpsAfterMovePass(DeinterleaveByTransposing, slices("1024", "2")),
              testing::Contains("Transpose"));
  ExpectNoRewrite({"deinterleave", DeinterleaveByTransposing}, slices("16", "2"));
  ExpectNoRewrite({"deinterleave", DeinterleaveByTransposing}, slices("1024", "4"));
}

TEST(FourAxes, MergesAxesThatBroadcastAlike) {
  const auto sum = [](const char* other) {
    return absl::StrCat("graph(%x: float32[2,3,4,5,6], %z: float32[", other,
                        "]) { %y = Add(%x, %z) return %y }");
  };
  EXPECT_THAT(OpsAfterMovePass(UseFourAxes, sum("2,1,4,5,1")),
              ElementsAre("Reshape", "Reshape", "Add", "Reshape"));
  ExpectNoRewrite({"four-axes", UseFourAxes}, sum("2,1,4,1,6"));
}

TEST(FourAxes, SplitsEveryTransposeOfSixAxes) {
  Ints perm = Iota(0, 6);
  for (int count = 0; std::ranges::next_permutation(perm).found; ++count) {
    if (count % 7 != 0) continue;
    const auto steps = AxisOrder{{2, 3, 5, 7, 11, 13}, perm}.InSteps();
    ASSERT_TRUE(steps.has_value());
    EXPECT_LE(steps->size(), 3);
    for (const AxisOrder& step : *steps) EXPECT_LE(step.perm.size(), 4);
  }
}

TEST(FoldMasks, StopsAtItsBudget) {
  const auto mask = [](int size) {
    return absl::StrCat("graph() { %r = Range(0, ", size, ", 1) %c = Unsqueeze(%r, [1]) ",
                        "%y = Less(%r, %c) return %y }");
  };
  EXPECT_THAT(OpsAfterMovePass(FoldMasks, mask(200)), testing::IsEmpty());
  EXPECT_FALSE(FoldMasks(*Built(mask(600))));
}

TEST(RepeatedRounding, GoesOnlyOnTheSameGrid) {
  const auto chain = [](const char* scale) {
    return absl::StrCat(R"(graph(%x: int8[2,3]) {
      %real = Dequantize(%x, 0.5, int8[]{1}) %moved = Transpose(%real) {perm=[1,0]}
      %levels = Quantize(%moved, )",
                        scale, ", int8[]{1}) %again = Dequantize(%levels, ", scale,
                        ", int8[]{1}) %y = Reshape(%again, [6]) return %y }");
  };
  EXPECT_THAT(OpsAfterMovePass(DropRepeatedRounding, chain("0.5")),
              ElementsAre("Dequantize", "Transpose", "Reshape"));
  ExpectNoRewrite({"repeated-rounding", DropRepeatedRounding}, chain("0.75"));
}

TEST(Float16Models, CastOnlyAtThePorts) {
  EXPECT_THAT(OpsAfterMovePass(ComputeInFloat32,
                               "graph(%x: float16[2]) { %a = Exp(%x) %y = Neg(%a) return %y }"),
              ElementsAre("Cast", "Exp", "Neg", "Cast"));
  ExpectNoRewrite({"float16-models", ComputeInFloat32},
                  "graph(%x: float32[2]) { %y = Neg(%x) return %y }");
}

TEST(GpuForms, SwapTheChoicesOfANegatedCondition) {
  ExpectRewrite({"gpu-forms", ChooseGpuForms}, R"(graph(%c: bool[2], %x: float32[2]) {
                  %not = tf.LogicalNot(%c) : bool[2]
                  %y = tf.SelectV2(%not, %x, 1.0) : float32[2]
                  return %y })",
                "%y = tf.SelectV2(%c, 1.0, %x) return %y");
}

}  // namespace
}  // namespace tf2onnx
