#include "handlers/keras/recurrent_steps.h"

#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/formulas/masked_steps.h"

namespace tf2onnx {
namespace {

Value* ZerosShapedAs(Builder& b, Value* x) {
  return b.Expand(b.Scalar(x->dtype(), 0), b.ShapeOf(x));
}

Value* InOrderTaken(Builder& b, Value* steps, const StepInputs& inputs) {
  return steps != nullptr && inputs.goes_backwards ? ReverseSteps(b, steps, nullptr, 0, 1) : steps;
}

Values MaskedStepsAsOneOp(Builder& b, RecurrentLayer layer, const StepInputs& inputs) {
  const MaskedSteps steps(b, inputs.mask, inputs.goes_backwards);
  layer.sequence = steps.CountedFirst(inputs.sequence);
  Values results = steps.Run(layer);
  const MaskedSteps::Filling filling = {inputs.masked_steps_give_zeros, inputs.before_first};
  results[0] = inputs.returns_sequence ? steps.ResultsOfAll(results[0], results[1], filling)
                                       : steps.ResultOfLast(results[1], filling);
  return results;
}

}  // namespace

Values StepsAsOneOp(Builder& b, RecurrentLayer layer, const StepInputs& inputs) {
  layer.initial = inputs.initial;
  layer.sequence = inputs.sequence;
  layer.runs_backwards = inputs.goes_backwards;
  Values results =
      inputs.mask != nullptr ? MaskedStepsAsOneOp(b, layer, inputs) : BuildRecurrent(b, layer);
  if (inputs.returns_sequence) {
    results[0] = InOrderTaken(b, results[0], inputs);
  } else if (inputs.mask == nullptr) {
    results[0] = results[1];
  }
  return results;
}

Values StepsAsLoop(Builder& b, const CellStep& cell, const StepInputs& inputs) {
  // With a mask, the last result is carried after the states.
  Values carried = inputs.initial;
  if (inputs.mask != nullptr)
    carried.push_back(inputs.before_first != nullptr ? inputs.before_first
                                                     : ZerosShapedAs(b, carried[0]));
  Value* sequence = InOrderTaken(b, inputs.sequence, inputs);
  Value* mask = InOrderTaken(b, inputs.mask, inputs);
  const size_t state_count = inputs.initial.size();
  const auto body = [&](Builder& inner, Value* time, const Values& now) {
    Values next = cell(inner, inner.Gather(sequence, time),
                       Values(now.begin(), now.begin() + std::ssize(inputs.initial)));
    Value* result = next[0];
    if (inputs.mask != nullptr) {
      Value* counts = PerRow(inner, inner.Gather(mask, time), result);
      for (size_t i = 0; i < state_count; ++i) next[i] = inner.Where(counts, next[i], now[i]);
      result =
          inner.Where(counts, result, inputs.masked_steps_give_zeros ? Operand(0) : now.back());
      next.push_back(result);
    }
    return LoopStep{next, inputs.returns_sequence ? Values{result} : Values{}};
  };
  Values ends =
      BuildLoop(b, {.trip_count = b.Sizes(inputs.sequence, {0}), .carried = carried}, body);
  Value* result = inputs.returns_sequence || inputs.mask != nullptr ? ends.back() : ends[0];
  ends.resize(state_count);
  ends.insert(ends.begin(), result);
  return ends;
}

}  // namespace tf2onnx
