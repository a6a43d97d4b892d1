#include "absl/strings/substitute.h"
#include "optimizer/pass_under_test.h"

namespace tf2onnx {
namespace {

TEST(FuseActivations, MakesAClipOfTwoBounds) {
  const char* text = "graph(%x: float32[2]) { %a = Max(%x, 1.0) %y = Min($0, %a) return %y }";
  ExpectBecomes(absl::Substitute(text, "6.0"), "%y = Clip(%x, 1.0, 6.0) return %y");
  ExpectStays(absl::Substitute(text, "0.5"), "the lower bound 1 is above the upper bound 0.5");
}

TEST(FuseActivations, MakesAHardSwishFromOpset14) {
  const char* text = R"(graph(%x: float32[2]) {
    %shifted = Add(%x, $0)
    %ramp = Clip(%shifted, 0.0, 6.0)
    %gated = Mul(%x, %ramp)
    %y = Div(%gated, 6.0) return %y })";
  ExpectBecomes(absl::Substitute(text, "3.0"), "%y = HardSwish(%x) return %y", 14);
  ExpectBecomes(absl::Substitute(text, "3.0"), R"(
    %gate = HardSigmoid(%x) {alpha=0.16666667, beta=0.5}
    %y = Mul(%gate, %x) return %y)",
                13);
  ExpectStays(absl::Substitute(text, "1.5"), "the hard sigmoid of 0 is 0.25, not 0.5");
  ExpectStays("graph(%x: float32[2]) { %y = Clip(%x, 0.0, 1.0) return %y }");
}

TEST(FuseActivations, MakesLeakyRectifiers) {
  const char* text = "graph(%x: float32[2]) { %low = Mul(%x, $0) %y = Max(%x, %low) return %y }";
  ExpectBecomes(absl::Substitute(text, "0.25"), "%y = LeakyRelu(%x) {alpha=0.25} return %y");
  ExpectBecomes(absl::Substitute(text, "float32[2]{0,0.5}"),
                "%y = PRelu(%x, float32[2]{0,0.5}) return %y");
  ExpectStays(absl::Substitute(text, "2.0"), "the slope is 2, which is above 1");
  ExpectStays(absl::Substitute(text, "float32[3,2]{0.5}"), "the input to a larger shape");
}

std::string TanhGelu(const char* cubic, const char* linear, const char* half) {
  return absl::Substitute(R"(graph(%x: float32[2]) {
    %cube = Pow(%x, 3.0)
    %small = Mul(%cube, $0)
    %sum = Add(%small, %x)
    %argument = Mul($1, %sum)
    %curve = Tanh(%argument)
    %gate = Add(%curve, 1.0)
    %gated = Mul(%x, %gate)
    %y = Mul(%gated, $2) return %y })",
                          cubic, linear, half);
}

TEST(FuseGelu, FusesTheTanhFormOrNamesTheWrongNumber) {
  ExpectBecomes(TanhGelu("0.044715", "0.7978846", "0.5"),
                R"(%y = Gelu(%x) {approximate="tanh"} return %y)");
  ExpectStays(TanhGelu("0.04", "0.7978846", "0.5"),
              "fuse-gelu: not fused at y: the cubic coefficient is 0.04, not 0.044715");
  ExpectStays(TanhGelu("0.044715", "0.8", "0.5"), "the linear coefficient is 0.8, not 0.7978846");
  ExpectStays(TanhGelu("0.044715", "0.7978846", "0.6"),
              "0.6 + 0.6 * Tanh, not by 0.5 + 0.5 * Tanh");
  ExpectStays("graph(%x: float32[2]) { %t = Tanh(%x) %y = Mul(%x, %t) return %y }");
}

std::string LayerNorm(const char* shape, const char* mean_axes, const char* epsilon) {
  return absl::Substitute(R"(graph(%x: float32$0) {
    %mean = ReduceMean(%x, [1])
    %centered = Sub(%x, %mean)
    %squares = Mul(%centered, %centered)
    %variance = ReduceMean(%squares, [1])
    %sum = Add(%variance, $2)
    %deviation = Sqrt(%sum)
    %other_mean = ReduceMean(%x, $1)
    %other_centered = Sub(%x, %other_mean)
    %normal = Div(%other_centered, %deviation)
    %y = Mul(%normal, float32[2]{2,3}) return %y })",
                          shape, mean_axes, epsilon);
}

TEST(FuseLayerNorm, FusesTheFormulaWithItsScale) {
  ExpectBecomes(LayerNorm("[n,2]", "[1]", "0.5"), R"(
    %mean = ReduceMean(%x, [1]) {keepdims=1}
    %centered = Sub(%x, %mean)
    %y = LayerNormalization(%centered, float32[2]{2,3}) {axis=-1, epsilon=0.5} return %y)");
  ExpectStays(LayerNorm("[n,2]", "[1]", "-0.5"), "epsilon is -0.5");
  ExpectStays(LayerNorm("[n,m]", "[1]", "0.5"), "a normalized axis has no fixed size");
  ExpectStays(LayerNorm("[n,2]", "[0,1]", "0.5"), "are of different values or axes");
}

TEST(FuseLayerNorm, FusesTheBatchNormOfKeras2) {
  const char* text = R"(graph(%x: float32[3,2]) {
    %rows = Reshape(%x, [1,3,2,1])
    %mean = ReduceMean(%rows, [0,2,3]) {keepdims=0}
    %means = Unsqueeze(%mean, [1,2])
    %centered = Sub(%rows, %means)
    %squares = Mul(%centered, %centered)
    %variance = ReduceMean(%squares, [0,2,3]) {keepdims=0}
    %sum = Add(%variance, 0.5)
    %deviation = Sqrt(%sum)
    %scale = Div(float32[3]{$0}, %deviation)
    %scales = Unsqueeze(%scale, [1,2])
    %scaled = Mul(%centered, %scales)
    %shifted = Add(%scaled, float32[3,1,1]{$1})
    %y = Reshape(%shifted, $2) return %y })";
  ExpectBecomes(absl::Substitute(text, 1, 0, "[3,2]"), R"(
    %mean = ReduceMean(%x, [1]) {keepdims=1}
    %centered = Sub(%x, %mean)
    %y = LayerNormalization(%centered, float32[2]{1}) {axis=-1, epsilon=0.5} return %y)");
  ExpectStays(absl::Substitute(text, 2, 0, "[3,2]"), "the batch norm's scale is not 1");
  ExpectStays(absl::Substitute(text, 1, 2, "[3,2]"), "the batch norm's shift is not 0");
  ExpectStays(absl::Substitute(text, 1, 0, "[2,3]"), "are not the last axes of the result");
}

TEST(FoldAffine, ScalesWeightsAndBiasThroughATranspose) {
  const char* text = R"(graph(%x: float32[1,1,2]) {
    %c = Constant() {value=float32[2]{10,100}}
    %conv = Conv(%x, float32[2,1,1]{1,2}) {kernel_shape=[1]}
    $0 })";
  ExpectBecomes(absl::Substitute(text, R"(
    %last = Transpose(%conv) {perm=[0,2,1]}
    %a = Sub(%last, %c)
    %y = Mul(%c, %a) return %y)"),
                R"(
    %conv = Conv(%x, float32[2,1,1]{10,200}, float32[2]{-100,-10000}) {kernel_shape=[1]}
    %y = Transpose(%conv) {perm=[0,2,1]} return %y)");
  ExpectStays(absl::Substitute(text, "%y = Mul(%conv, %c) return %y"), "count of channels");
  ExpectStays(absl::Substitute(text, "%y = Mul(%conv, 2.0) return %y, %conv"));
  ExpectStays(absl::Substitute(text, "%y = Mul(%conv, inf) return %y"), "a factor is not finite");
  ExpectStays(absl::Substitute(text, "%q = Div(%conv, 41.0) %y = Floor(%q) return %y"),
              "must be exact");
  ExpectStays(absl::Substitute(text, "%y = Mul(%x, 2.0) return %y"));
}

TEST(FoldPad, TakesOnlySpatialZeros) {
  const char* text = R"(graph(%x: float32[1,1,5]) {
    %padded = Pad(%x, $0)
    %y = Conv(%padded, float32[1,1,3]{1}) {kernel_shape=[3]} return %y })";
  ExpectBecomes(absl::Substitute(text, "[0,0,1,0,0,2], 0.0"),
                "%y = Conv(%x, float32[1,1,3]{1}) {kernel_shape=[3], pads=[1,2]} return %y");
  ExpectStays(absl::Substitute(text, "[0,0,1,0,0,2], 1.0"), "the padding is not zeros");
  ExpectStays(absl::Substitute(text, "[1,0,1,0,0,2], 0.0"), "the batch or the channels are padded");
  ExpectStays(absl::Substitute(text, "[0,0,-1,0,0,2], 0.0"), "the Pad crops");
}

TEST(FoldPad, PadsAMaxPoolOnlyAfterARectifier) {
  const char* text = R"(graph(%x: float32[1,1,5]) {
    %a = $0(%x)
    %padded = Pad(%a, [0,0,$1,0,0,0])
    %y = MaxPool(%padded) {kernel_shape=[2]} return %y })";
  ExpectBecomes(absl::Substitute(text, "Relu", 1),
                "%a = Relu(%x) %y = MaxPool(%a) {kernel_shape=[2], pads=[1,0]} return %y");
  ExpectStays(absl::Substitute(text, "Relu", 2), "a window would hold only padding");
  ExpectStays(absl::Substitute(text, "Neg", 1), "so the zeros may be the maximum");
}

TEST(GlobalPools, TakesTheMeanOfAFeatureMap) {
  const char* text = R"(graph(%x: float32[n,$0,5]) {
    %map = MaxPool(%x) {kernel_shape=[2]}
    %y = ReduceMean($1, [2]) {keepdims=0} return %y })";
  ExpectBecomes(absl::Substitute(text, 3, "%map"), R"(
    %map = MaxPool(%x) {kernel_shape=[2]}
    %mean = GlobalAveragePool(%map) : float32[n,3,1]
    %y = Squeeze(%mean, [2]) return %y)");
  ExpectStays(absl::Substitute(text, "c", "%map"), "the count of channels is not fixed");
  ExpectStays(absl::Substitute(text, 3, "%x"));
}

TEST(FuseLayerNorm, MakesAnRmsNormFromOpset23) {
  const char* text = R"(graph(%x: float32[n,4]) {
    %squares = Mul(%x, %x)
    %mean = ReduceMean(%squares, [$0]) {keepdims=1}
    %sum = Add(%mean, 0.5)
    %root = Sqrt(%sum)
    %inverse = Reciprocal(%root)
    %unit = Mul(%inverse, %x)
    %y = Mul(%unit, float32[4]{1,2,3,4}) return %y })";
  ExpectBecomes(absl::Substitute(text, 1), R"(
    %y = RMSNormalization(%x, float32[4]{1,2,3,4}) {axis=-1, epsilon=0.5} return %y)");
  ExpectBecomes(absl::Substitute(text, 1), R"(
    %squares = Pow(%x, 2.0)
    %mean = ReduceMean(%squares, [1]) {keepdims=1}
    %sum = Add(%mean, 0.5)
    %root = Sqrt(%sum)
    %unit = Div(%x, %root)
    %y = Mul(%unit, float32[4]{1,2,3,4}) return %y)",
                22);
  ExpectStays(absl::Substitute(text, 0), "the normalized axes are not the last ones");
}

TEST(FuseRotary, NeedsTheSameAnglesForBothHalves) {
  const char* text = R"(graph(%x: float32[1,2,3,2]) {
    %first, %second = Split(%x, [1,1]) {axis=3}
    %negated = Neg(%second)
    %turned = Concat(%negated, %first) {axis=3}
    %straight = Mul(%x, float32[2,1,2]{1,1,2,$0})
    %across = Mul(%turned, float32[2,1,2]{3,3,4,4})
    %y = Add(%straight, %across) return %y })";
  ExpectBecomes(absl::Substitute(text, 2), R"(
    %joined = Reshape(%x, [0,0,6])
    %turned = RotaryEmbedding(%joined, float32[1,2,1]{1,2}, float32[1,2,1]{3,4}) {num_heads=3}
    %y = Reshape(%turned, [0,0,3,2]) return %y)");
  ExpectStays(absl::Substitute(text, 5), "may be turned by different angles");
}

TEST(FuseAttention, TakesTheScaleAndAMaskThatHidesKeys) {
  const char* text = R"(graph(%q: float32[1,2,3,4], %k: float32[1,2,5,4], %v: float32[1,2,5,4],
                              %mask: bool[1,1,3,5]) {
    %keys = Transpose(%k) {perm=[0,1,3,2]}
    %product = MatMul(%q, %keys)
    %scores = Div(%product, 2.0)
    %masked = Where(%mask, %scores, $0)
    %weights = Softmax(%masked) {axis=$1}
    %y = MatMul(%weights, %v) return %y })";
  ExpectBecomes(absl::Substitute(text, "-1e9", 3), R"(
    %bias = Where(%mask, 0.0, -1e30)
    %y = Attention(%q, %k, %v, %bias) {scale=0.5} return %y)",
                23);
  ExpectStays(absl::Substitute(text, "-9.0", 3), "may leave weight to a hidden key");
  ExpectStays(absl::Substitute(text, "-1e9", 2), "the Softmax is not over the keys");
}

TEST(FoldDequantize, TakesAZeroPointAndScales) {
  const char* text = R"(graph() {
    %wide = Dequantize(int8[2,2]{1,2,3,4}, 1.0, int8[]{0})
    %shifted = Sub(%wide, $0)
    %y = Mul(%shifted, float32[2]{0.5,2}) return %y })";
  ExpectBecomes(absl::Substitute(text, "3.0"), R"(
    %y = Dequantize(int8[2,2]{1,2,3,4}, float32[2]{0.5,2}, int8[]{3}) return %y)");
  ExpectStays(absl::Substitute(text, "3.5"), "a zero point is no int8");
}

TEST(IntegerProducts, ShiftBothOperandsToUInt8) {
  const char* text = R"(graph(%x: float32[n,2]) {
    %whole = Round(%x)
    %bounded = Clip(%whole, -127.0, 127.0)
    %narrow = Cast(%bounded) {to=int8}
    %wide = Cast(%narrow) {to=int32}
    %y = MatMul(%wide, int32[2,1]{-128,$0}) return %y })";
  ExpectBecomes(absl::Substitute(text, 127), R"(
    %bounded = Clip(%x, -127.0, 127.0)
    %shifted = Quantize(%bounded, 1.0, uint8[]{128})
    %y = MatMulInteger(%shifted, uint8[2,1]{0,255}, uint8[]{128}, uint8[]{128}) return %y)");
  ExpectStays(absl::Substitute(text, 128), "the weights are not int8");
}

TEST(FoldAffine, LeavesSharedWeightsThatAreScaledDifferently) {
  ExpectStays(R"(graph(%x: float32[1,64]) {
    %weights = Constant() {value=float32[64,64]{1}}
    %a = MatMul(%x, %weights)
    %scaled = Mul(%a, 2.0)
    %y = MatMul(%scaled, %weights) return %y })",
              "not all users scale them alike");
}

}  // namespace
}  // namespace tf2onnx
