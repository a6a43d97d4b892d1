// The passes that keep a quantized model quantized.
#include "legalize/tflite/integer_kernels.h"

#include "absl/strings/substitute.h"
#include "harness/ir_text.h"
#include "legalize/spelling/rules.h"

namespace tf2onnx {
namespace {

TEST(NarrowWeights, AreGatheredAsLevels) {
  ExpectRewrite({"narrow-weights", KeepWeightsNarrow}, R"(graph(%i: int64[5]) {
    %table = Dequantize(int8[2,2]{1,2,3,4}, float32[2,1]{0.5,2}, int8[]{1})
    %y = Gather(%table, %i) {axis=0}
    return %y })",
                R"(%levels = Gather(int8[2,2]{1,2,3,4}, %i) {axis=0}
    %scales = Gather(float32[2,1]{0.5,2}, %i) {axis=0}
    %y = Dequantize(%levels, %scales, int8[]{1})
    return %y)");
}

TEST(NarrowWeights, HaveAtMost16Bits) {
  const Pass pass = {"narrow-weights", KeepWeightsNarrow};
  constexpr std::string_view kBias = R"(graph(%x: float32[2]) {
    %bias = Dequantize($0[2]{2,4}, float32[]{0.5}, $0[]{0})
    %y = Add(%x, %bias)
    return %y })";
  ExpectRewrite(pass, absl::Substitute(kBias, "int32"), "%y = Add(%x, float32[2]{1,2}) return %y");
  ExpectNoRewrite(pass, absl::Substitute(kBias, "int16"));
}

std::vector<std::string> OpsWithKernels(std::string_view op, std::string_view results) {
  const auto graph = Typed(absl::Substitute(R"(graph(%x: int8[4]) {
    %real = Dequantize(%x, float32[]{0.5}, int8[]{3})
    %z = $0(%real, %real) : float32[4]
    %y = Quantize(%z, float32[]{2}, int8[]{0})
    return $1 })",
                                            op, results));
  EXPECT_TRUE(MakeIntegerKernels(*graph));
  return OpsOf(*graph);
}

TEST(IntegerKernels, ReplaceAnOpBetweenLevels) {
  EXPECT_THAT(OpsWithKernels("tf.Mul", "%y"),
              testing::ElementsAre("tf.WithScale", "tf.Mul", "tf.WithScale"));
}

TEST(IntegerKernels, LeaveOtherOpsInFloats) {
  const auto in_floats = [](std::string_view op) {
    return testing::ElementsAre("tf.WithScale", "tf.Dequantize", op, "tf.Quantize", "tf.WithScale");
  };
  EXPECT_THAT(OpsWithKernels("tf.Pow", "%y"), in_floats("tf.Pow"));
  EXPECT_THAT(OpsWithKernels("tf.Mul", "%y, %z"), in_floats("tf.Mul"));
}

}  // namespace
}  // namespace tf2onnx
