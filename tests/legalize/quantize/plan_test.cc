// Where --quantize puts Quantize and Dequantize in a spelled graph.
#include "legalize/quantize/plan.h"

#include "harness/ir_text.h"

namespace tf2onnx {
namespace {

// Every float tensor was seen from 0 to `high`, apart from the outputs, which reach `output_high`.
Pass QuantizingWith(double high, double output_high) {
  return {"quantizing", [=](Graph& graph) {
            SeenRanges ranges;
            for (const Value* input : graph.inputs()) ranges[input] = {0, high};
            for (const Node& node : graph.nodes()) {
              if (node.op != "Constant") ranges[node.output()] = {0, high};
            }
            for (const Value* output : graph.outputs()) ranges[output] = {0, output_high};
            QuantizingPlan plan = PlanQuantizing(graph, &ranges, {});
            ApplyQuantizing(graph, plan);
            return !plan.integer_nodes.empty();
          }};
}

TEST(Quantizing, GivesAMovementTheLevelsOfASigmoid) {
  ExpectRewrite(QuantizingWith(255, 1), R"(graph(%x: float32[1,2]) {
    %s = tf.Sigmoid(%x) : float32[1,2]
    %y = tf.Squeeze(%s) : float32[2]
    return %y })",
                R"(
    %zero = Constant() {value=int8[]{-128}}
    %one = Constant() {value=float32[]{1}}
    %step = Constant() {value=float32[]{0.00390625}}
    %xq = Quantize(%x, %one, %zero)
    %xd = Dequantize(%xq, %one, %zero)
    %s = tf.Sigmoid(%xd) : float32[1,2]
    %sq = Quantize(%s, %step, %zero)
    %sd = Dequantize(%sq, %step, %zero)
    %y = tf.Squeeze(%sd) : float32[2]
    %yq = Quantize(%y, %step, %zero)
    %yd = Dequantize(%yq, %step, %zero)
    return %yd)");
}

TEST(Quantizing, LeavesCheapOpsNextToFloatOpsAlone) {
  ExpectNoRewrite(QuantizingWith(1, 1), R"(graph(%x: float32[2]) {
    %square = tf.Mul(%x, %x) : float32[2]
    %root = tf.Rsqrt(%square) : float32[2]
    %y = tf.Mul(%x, %root) : float32[2]
    return %y })");
}

TEST(Quantizing, LeavesPartsOfDifferentScalesInAnOutputAlone) {
  ExpectNoRewrite(QuantizingWith(1, 640), R"(graph(%x: float32[2], %z: float32[2]) {
    %y = tf.ConcatV2(%x, %z) {axis=0} : float32[4]
    return %y })");
}

}  // namespace
}  // namespace tf2onnx
