// The passes that work around what TFLite can't hold or run.
#include "harness/ir_text.h"
#include "legalize/tflite/legalize.h"

namespace tf2onnx {
namespace {

TEST(NarrowDoubles, TakesOneRoundingButNotTwo) {
  const Pass pass = {"narrow-doubles", NarrowDoubles};
  ExpectRewrite(pass, R"(graph(%x: float32[2]) {
                  %wide = Cast(%x) {to=float64}
                  %size = Abs(%wide)
                  %square = Mul(%size, %wide)
                  %y = Cast(%square) {to=float32}
                  return %y })",
                "%size = Abs(%x) %y = Mul(%size, %x) return %y");
  ExpectNoRewrite(pass, R"(graph(%x: float32[2]) {
                    %wide = Cast(%x) {to=float64}
                    %square = Mul(%wide, %wide)
                    %sum = Add(%square, %wide)
                    %y = Cast(%sum) {to=float32}
                    return %y })");
}

std::string LayersAfter(std::string_view choice) {
  return absl::StrCat(R"(graph(%x: float32[9,2,5,5], %w: float32[2,2,3,3], %s: float32[9]) {
    %kept = )",
                      choice, R"((%s) : int32[n]
    %crops = Gather(%x, %kept) {axis=0}
    %first = Conv(%crops, %w) {kernel_shape=[3,3]}
    %positive = Relu(%first)
    %y = Conv(%positive, %w) {kernel_shape=[3,3]}
    return %y })");
}

TEST(SpareRows, PadARunOfLayersOnce) {
  const auto graph = Typed(LayersAfter("SuppressBoxes"));
  ASSERT_TRUE(AddSpareRows(*graph));
  std::vector<std::string> ops;
  for (const Value* x = graph->outputs()[0]; x->producer() != nullptr; x = x->producer()->input(0))
    ops.push_back(x->producer()->op);
  EXPECT_THAT(ops, testing::ElementsAre("Slice", "Conv", "Relu", "Conv", "Pad", "Gather"));
}

TEST(SpareRows, AreOnlyForDetectors) {
  ExpectNoRewrite({"spare-rows", AddSpareRows}, LayersAfter("TruePlaces"));
}

}  // namespace
}  // namespace tf2onnx
