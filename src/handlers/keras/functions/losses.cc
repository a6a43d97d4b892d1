#include "handlers/keras/functions/losses.h"

#include "handlers/keras/activations.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "handlers/keras/functions/reductions.h"
#include "ir/match.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx::functions {
namespace {

struct Prediction {
  Value* values;
  bool are_logits;
};

// Keras's sigmoid and softmax attach their input to their result, and a loss then takes that.
Prediction PredictionOf(LayerCall& call) {
  Value* output = AsFloat(call, call.argument(1, "output").tensor());
  const bool from_logits = call.setting("from_logits").flag();
  for (const char* op : {"Sigmoid", "Softmax"}) {
    if (const Node* activation = MadeBy(output, op)) return {activation->input(0), true};
  }
  return {output, from_logits};
}

Value* AwayFromCertainty(Builder& b, Value* probabilities) {
  constexpr double kMargin = 1e-7;
  return b.Clip(probabilities, kMargin, 1 - kMargin);
}

Value* BinaryCrossentropy(LayerCall& call) {
  Builder& b = call.builder();
  const Prediction prediction = PredictionOf(call);
  Value* target = InTypeOf(call, call.argument(0, "target"), prediction.values);
  if (prediction.are_logits) return SigmoidCrossEntropy(call, target, prediction.values);
  Value* p = AwayFromCertainty(b, prediction.values);
  return b.Sub(b.Mul(b.Sub(target, 1), b.Op("Log", {b.Sub(1, p)})),
               b.Mul(target, b.Op("Log", {p})));
}

Value* CategoricalCrossentropy(LayerCall& call) {
  Builder& b = call.builder();
  const auto [output, are_logits] = PredictionOf(call);
  Value* target = InTypeOf(call, call.argument(0, "target"), output);
  const int64_t axis = NormalizeAxis(call.setting("axis").integer(-1), output->rank());
  if (are_logits) return SoftmaxCrossEntropy(call, target, output, axis);
  const Reducer reduce{call, {axis}};
  Value* p = AwayFromCertainty(b, b.Div(output, reduce.Keeping()("Sum", output)));
  return b.Op("Neg", {reduce("Sum", b.Mul(target, b.Op("Log", {p})))});
}

Value* SparseCrossentropy(LayerCall& call) {
  Builder& b = call.builder();
  const auto [output, are_logits] = PredictionOf(call);
  const int64_t last = output->rank() - 1;
  if (NormalizeAxis(call.setting("axis").integer(-1), output->rank()) != last)
    call.setting("axis").Reject("the last");
  Value* target = b.Int64(call.argument(0, "target").tensor());
  if (target->rank() == last) target = b.Unsqueeze(target, {last});
  Value* logits = are_logits ? output : b.Op("Log", {AwayFromCertainty(b, output)});
  Value* chosen =
      b.Op("GatherElements", {call.Tf("LogSoftmax", {logits}), target}, {{"axis", last}});
  return b.Op("Neg", {b.Squeeze(chosen, {last})});
}

}  // namespace

Value* SigmoidCrossEntropy(const LayerCall& call, Value* labels, Value* logits) {
  Builder& b = call.builder();
  Value* tail = LogOfOnePlus(b, b.Op("Exp", {b.Op("Neg", {b.Op("Abs", {logits})})}));
  return b.Add(b.Sub(b.Op("Relu", {logits}), b.Mul(logits, labels)), tail);
}

Value* SoftmaxCrossEntropy(const LayerCall& call, Value* labels, Value* logits, int64_t axis) {
  Builder& b = call.builder();
  return b.Op("Neg", {Reducer{call, {axis}}(
                         "Sum", b.Mul(labels, SoftmaxOver(call, "LogSoftmax", logits, {axis})))});
}

Value* PeakRatio(const LayerCall& call, Value* x, Value* y, const Ints& axes, double peak) {
  Builder& b = call.builder();
  Value* error = Reducer{call, axes}("Mean", call.Tf("SquaredDifference", {x, y}));
  return b.Sub(20 * std::log10(peak), b.Mul(b.Op("Log", {error}), 10 / std::numbers::ln10));
}

void RegisterLosses(Registry& registry) {
  AddLayer(registry, "ops.BinaryCrossentropy", BinaryCrossentropy);
  AddLayer(registry, "ops.CategoricalCrossentropy", CategoricalCrossentropy);
  AddLayer(registry, "ops.SparseCategoricalCrossentropy", SparseCrossentropy);
  AddLayer(registry, "ops.PSNR", [](LayerCall& call) {
    const Values x = Promoted(call, OperandPair(call));
    if (!IsFloat(x[0]->dtype())) FailUnsupported("it takes only floats");
    return PeakRatio(call, x[0], x[1], Iota(0, x[0]->rank()), call.setting("max_val").number());
  });
}

}  // namespace tf2onnx::functions
