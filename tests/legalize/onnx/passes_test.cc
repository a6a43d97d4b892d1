#include "legalize/onnx/passes.h"

#include "absl/strings/substitute.h"
#include "harness/ir_text.h"
#include "legalize/onnx/legalize.h"

namespace tf2onnx {
namespace {

// For the steps that are rules for one node, and have no function of their own.
Pass AllOfLegalizing(int opset) {
  return {"legalize", [opset](Graph& graph) {
            return LegalizeForOnnx(graph, {.target = {.opset = opset}}).empty();
          }};
}

TEST(KeepTails, BoundsATanhThatIsAnOutput) {
  ExpectRewrite({"keep-tails", KeepTailsAndRanges},
                "graph(%x: float32[2]) { %y = Tanh(%x) return %y }",
                "%t = Tanh(%x) %y = Clip(%t, -1.0, 1.0) return %y");
}

TEST(KernelFaults, GiveATermToASumThatMayBeEmpty) {
  const Pass pass = {"kernel-faults", AvoidKernelFaults};
  const char* text = R"(graph(%a: float32[$0,4,k], %b: float32[3,k,5]) {
    %y = MatMul(%a, %b) return %y })";
  ExpectRewrite(pass, absl::Substitute(text, 1), R"(
    %left = Pad(%a, [0,0,0,0,0,1])
    %right = Pad(%b, [0,0,0,0,1,0])
    %y = MatMul(%left, %right) return %y)");
  ExpectNoRewrite(pass, absl::Substitute(text, 3));
}

TEST(Float64, ComputesAFunctionThatTheRuntimeLacks) {
  ExpectRewrite(AllOfLegalizing(15), "graph(%x: float64[2]) { %y = Softsign(%x) return %y }", R"(
    %size = Abs(%x)
    %sum = Add(%size, float64[]{1})
    %y = Div(%x, %sum) return %y)");
}

TEST(IntegerSums, AreWidenedOnlyWhereTheyCouldWrap) {
  const Pass pass = {"integer-sums", KeepIntegerSumsExact};
  ExpectRewrite(pass, "graph(%x: int32[9]) { %y = ReduceSum(%x, [0]) {keepdims=0} return %y }", R"(
    %wide = Cast(%x) {to=int64}
    %sum = ReduceSum(%wide, [0]) {keepdims=0}
    %y = Cast(%sum) {to=int32} return %y)");
  ExpectNoRewrite(pass, R"(graph(%x: bool[9]) {
    %ones = Cast(%x) {to=int32}
    %y = ReduceSum(%ones, [0]) {keepdims=0} return %y })");
}

TEST(ZeroSizes, AreGuardedBelowOpset14) {
  const auto pass = [](int opset) {
    return Pass{"zero-sizes", [=](Graph& graph) { return GuardZeroSizes(graph, opset, false); }};
  };
  const char* text = R"(graph(%x: float32[n,m], %shape: int64[2]) {
    %y = Reshape(%x, %shape) {allowzero=1} return %y })";
  ExpectRewrite(pass(13), text, R"(
    %flat = Reshape(%x, [-1])
    %row = Unsqueeze(%flat, [0])
    %is_filled = Cast(%shape) {to=bool}
    %ones = Cast(%is_filled) {to=int64}
    %ends = Mul(%ones, 9223372036854775807)
    %emptied = Slice(%row, [0,0], %ends, [0,1])
    %y = Reshape(%emptied, %shape) {allowzero=1} return %y)");
  ExpectNoRewrite(pass(14), text);
}

TEST(RuntimeRewrites, KeepAPadOutOfAMaxPool) {
  const Pass pass = {"runtime-rewrites",
                     [](Graph& graph) { return GuardAgainstRewrites(graph, 15); }};
  ExpectRewrite(pass, R"(graph(%x: float32[1,1,4]) {
    %padded = Pad(%x, [0,0,1,0,0,1])
    %y = MaxPool(%padded) {kernel_shape=[2]} return %y })",
                R"(
    %padded = Pad(%x, [0,0,1,0,0,1])
    %apart = Max(%padded, %padded)
    %y = MaxPool(%apart) {kernel_shape=[2]} return %y)");
}

TEST(Decompose, SpellsAComparisonThatOpset11Lacks) {
  ExpectRewrite(AllOfLegalizing(11),
                "graph(%a: int32[2], %b: int32[2]) { %y = LessOrEqual(%a, %b) return %y }",
                "%above = Greater(%a, %b) %y = Not(%above) return %y");
}

}  // namespace
}  // namespace tf2onnx
