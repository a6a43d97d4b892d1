// The passes for dynamically quantized models.
#include "absl/strings/str_replace.h"
#include "harness/ir_text.h"
#include "legalize/spelling/rules.h"
#include "legalize/tflite/legalize.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kDynamicDense = R"(graph(%x: float32[n,2], %s: float32[], %z: uint8[]) {
  %one = Constant() {value=float32[]{1}}
  %w = Constant() {value=int8[2,1]{3,-4}}
  %wz = Constant() {value=int8[]{0}}
  %ws = Constant() {value=float32[]{0.5}}
  %levels = Quantize(%x, %s, %z) {spans_own_range=true}
  %steps = Dequantize(%levels, %one, %z)
  %weights = Dequantize(%w, %one, %wz)
  %product = MatMul(%steps, %weights)
  %sums = Cast(%product) {to=int32}
  %floats = Cast(%sums) {to=float32}
  %both = Mul(%s, %ws)
  %y = Mul(%floats, %both)
  return %y })";

std::string DynamicDenseWith(std::string_view part, std::string_view other) {
  return absl::StrReplaceAll(kDynamicDense, {{part, other}});
}

TEST(RoundingLayers, GiveEachRowTheWholeRange) {
  ExpectRewrite({"rounding-layers", MakeRoundingLayers}, kDynamicDense, R"(
    %axes = Constant() {value=int64[2]{0,1}}
    %least = ReduceMin(%x, %axes) {keepdims=1}
    %most = ReduceMax(%x, %axes) {keepdims=1}
    %ends = Concat(%least, %most) {axis=1}
    %zero = Constant() {value=float32[]{0}}
    %zeros = Mul(%x, %zero)
    %columns = Add(%zeros, %ends)
    %data = Concat(%x, %columns) {axis=1}
    %w = Constant() {value=int8[4,1]{3,-4,0,0}}
    %wz = Constant() {value=int8[]{0}}
    %ws = Constant() {value=float32[]{0.5}}
    %weights = Dequantize(%w, %ws, %wz) {meets_rounded_data=true}
    %y = MatMul(%data, %weights)
    return %y)");
}

TEST(RoundingLayers, LeaveOtherRoundingsAndScales) {
  const Pass pass = {"rounding-layers", MakeRoundingLayers};
  ExpectNoRewrite(pass, DynamicDenseWith("{spans_own_range=true}", ""));
  ExpectNoRewrite(pass, DynamicDenseWith("Mul(%s, %ws)", "Mul(%one, %ws)"));
  ExpectNoRewrite(pass, DynamicDenseWith("{0.5}", "{-0.5}"));
  ExpectNoRewrite(pass, DynamicDenseWith("to=int32", "to=int8"));
}

TEST(OwnRanges, AreRoundedWithoutIntegers) {
  ExpectRewrite({"own-ranges", RoundOwnRangesInFloats}, kDynamicDense, R"(
    %one = Constant() {value=float32[]{1}}
    %top = Constant() {value=float32[]{255}}
    %w = Constant() {value=int8[2,1]{3,-4}}
    %wz = Constant() {value=int8[]{0}}
    %ws = Constant() {value=float32[]{0.5}}
    %zero = Cast(%z) {to=float32}
    %low = Neg(%zero)
    %high = Sub(%top, %zero)
    %scaled = Div(%x, %s)
    %rounded = Round(%scaled)
    %raised = Max(%rounded, %low)
    %steps = Min(%raised, %high)
    %weights = Dequantize(%w, %one, %wz)
    %product = MatMul(%steps, %weights)
    %both = Mul(%s, %ws)
    %y = Mul(%product, %both)
    return %y)");
}

TEST(OwnRanges, KeepACastThatTruncates) {
  ExpectNoRewrite({"own-ranges", RoundOwnRangesInFloats},
                  DynamicDenseWith("Dequantize(%levels, %one", "Dequantize(%levels, %ws"));
}

}  // namespace
}  // namespace tf2onnx
