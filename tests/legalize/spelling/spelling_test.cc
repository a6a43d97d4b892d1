// The passes of an export, for both targets.
#include "harness/ir_text.h"
#include "legalize/tensorflow/legalize.h"
#include "legalize/tflite/legalize.h"

namespace tf2onnx {
namespace {

Pass PassNamed(std::string_view name, const std::vector<Pass>& passes) {
  return *std::ranges::find(passes, name, &Pass::name);
}

Pass SpellingBy(Problems (*legalize)(Graph&, const TargetOptions&)) {
  return {"spelling", [=](Graph& graph) { return legalize(graph, {.optimize = false}).empty(); }};
}

TEST(EmptyTensors, NeedNoKernel) {
  const Pass pass = PassNamed("empty-tensors", PassesForTflite({}));
  ExpectRewrite(pass, R"(graph(%x: float32[2,0], %w: float32[0,3], %z: float32[2,3]) {
                  %product = MatMul(%x, %w)
                  %joined = Concat(%z, %x, %z) {axis=1}
                  return %product, %joined })",
                R"(%zeros = Constant() {value=float32[2,3]{0,0,0,0,0,0}}
                   %joined = Concat(%z, %z) {axis=1}
                   return %zeros, %joined)");
  ExpectNoRewrite(
      pass, "graph(%x: float32[n], %z: float32[2]) { %y = Concat(%x, %z) {axis=0} return %y }");
}

constexpr std::string_view kConv =
    R"(graph(%x: float32[1,2,5,5], %w: float32[4,2,3,3], %b: float32[4]) {
  %y = Conv(%x, %w, %b) {kernel_shape=[3,3], pads=[1,1,1,1]}
  return %y })";

TEST(ChannelsLast, GivesTensorFlowABiasAdd) {
  ExpectRewrite(PassNamed("channels-last", PassesForTensorFlow({})), kConv, R"(
    %image = Transpose(%x) {perm=[0,2,3,1]}
    %filter = Transpose(%w) {perm=[2,3,1,0]}
    %conv = tf.Conv2D(%image, %filter) {dilations=[1,1,1,1], padding="SAME", strides=[1,1,1,1]}
    %biased = tf.BiasAdd(%conv, %b) : float32[1,5,5,4]
    %y = Transpose(%biased) {perm=[0,3,1,2]}
    return %y)");
}

TEST(ChannelsLast, GivesTfliteTheBiasAsAnInput) {
  ExpectRewrite(PassNamed("channels-last", PassesForTflite({})), kConv, R"(
    %image = Transpose(%x) {perm=[0,2,3,1]}
    %filter = Transpose(%w) {perm=[0,2,3,1]}
    %conv = tf.Conv2D(%image, %filter, %b) {dilations=[1,1,1,1], padding="SAME", strides=[1,1,1,1]}
    %y = Transpose(%conv) {perm=[0,3,1,2]}
    return %y)");
}

TEST(Spelling, TriesTheRulesOfTheTargetFirst) {
  constexpr std::string_view kInput = R"(graph(%x: int32[2], %z: int32[3]) {
    %size = Abs(%x)
    %y = Concat(%size, %z) {axis=0}
    return %y })";
  ExpectRewrite(SpellingBy(LegalizeForTensorFlow), kInput, R"(
    %size = tf.Abs(%x)
    %y = tf.ConcatV2(%size, %z, int32[]{0})
    return %y)");
  ExpectRewrite(SpellingBy(LegalizeForTflite), kInput, R"(
    %negated = tf.Neg(%x)
    %size = tf.Maximum(%x, %negated)
    %y = tf.ConcatV2(%size, %z) {axis=0}
    return %y)");
}

TEST(Spelling, WidensATypeThatTheKernelLacks) {
  ExpectRewrite(SpellingBy(LegalizeForTflite), "graph(%x: int16[2]) { %y = Neg(%x) return %y }", R"(
    %wide = tf.Cast(%x) : int32[2]
    %negated = tf.Neg(%wide) : int32[2]
    %y = tf.Cast(%negated) : int16[2]
    return %y)");
}

// TensorFlow has a MaxPool too, but with other attributes and another layout.
TEST(Spelling, RefusesAnOpWithoutARule) {
  for (const char* op : {"MaxPool", "Selu", "NoSuchOp"}) {
    for (const auto legalize : {LegalizeForTensorFlow, LegalizeForTflite}) {
      const auto graph = Typed(absl::StrCat("graph(%x: float32[1,1,2,2]) { %y = ", op,
                                            "(%x) : float32[1,1,2,2] return %y }"));
      const Problems problems = legalize(*graph, {});
      ASSERT_EQ(problems.size(), 1) << op;
      EXPECT_EQ(problems[0].kind(), ErrorKind::kUnsupported);
      EXPECT_THAT(problems[0].error.what(), testing::HasSubstr("has no op for it"));
    }
  }
}

TEST(FuseLayers, TakesInABiasAndAnActivation) {
  const Pass pass = {"fuse-layers", FuseIntoTfliteLayers};
  const std::string layer = R"(graph(%x: float32[1,3], %w: float32[2,3]) {
    %dense = tf.FullyConnected(%x, %w, float32[2]{1,2}) : float32[1,2]
    %biased = tf.AddV2(%dense, float32[2]{10,20}) : float32[1,2])";
  ExpectRewrite(pass, layer + " %y = tf.Relu6(%biased) : float32[1,2] return %y }",
                R"(%y = tf.FullyConnected(%x, %w, float32[2]{11,22}) {activation="Relu6"}
                   return %y)");
  ExpectNoRewrite(pass, layer + " return %biased, %dense }");
}

TEST(Shielding, MarksArithmeticAndHidesADivisor) {
  const Pass pass = {"shielding", ShieldFromTensorFlow};
  ExpectRewrite(pass, R"(graph(%x: float32[2]) {
                  %half = tf.RealDiv(%x, 2.0) : float32[2]
                  %y = tf.RealDiv(%half, 41.0) : float32[2]
                  return %y })",
                R"(%half = tf.RealDiv(%x, 2.0) {_grappler_do_not_remove=true}
                   %divisor = tf.Identity(41.0) {_grappler_do_not_remove=true}
                   %y = tf.RealDiv(%half, %divisor) {_grappler_do_not_remove=true}
                   return %y)");
  ExpectNoRewrite(pass,
                  "graph(%x: float32[2,2]) { %y = tf.MatMul(%x, %x) : float32[2,2] return %y }");
}

}  // namespace
}  // namespace tf2onnx
