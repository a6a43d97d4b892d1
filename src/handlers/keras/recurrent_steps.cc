#include "handlers/keras/recurrent_steps.h"

#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

Value* ZerosShapedAs(Builder& b, Value* x) {
  return b.Expand(b.Scalar(x->dtype(), 0), b.ShapeOf(x));
}

Value* LastStepOf(Builder& b, Value* x) {
  return b.Squeeze(b.Slice(x, 0, -1, std::numeric_limits<int64_t>::max()), {0});
}

Value* InOrderTaken(Builder& b, Value* steps, const StepInputs& inputs) {
  return steps != nullptr && inputs.goes_backwards ? ReverseSteps(b, steps, nullptr, 0, 1) : steps;
}

// For each element of `steps`, which is [time, batch], its row once those axes are one.
Value* RowsOfSteps(Builder& b, Value* steps) {
  Value* batch = b.Sizes(steps, {1});
  return b.Add(b.Mul(steps, batch), b.Iota(batch));
}

// ONNX's ops know only a length for each row, but a mask may have gaps. So the steps that count are
// moved to the front, in their order, and each step then takes the result of the last that counted.
Values MaskedStepsAsOneOp(Builder& b, RecurrentLayer layer, const StepInputs& inputs) {
  Value* counts = b.Op("CumSum", {b.Int64(inputs.mask), b.Scalar(DType::kInt64, 0)});
  layer.lengths = LastStepOf(b, counts);
  Value* times = b.Unsqueeze(b.Iota(b.Sizes(counts, {0})), {1});
  Value* places =
      b.Where(inputs.mask, b.Sub(counts, 1), b.Add(b.Sub(times, counts), layer.lengths));
  Value* rows = AsRows(b, inputs.sequence, 2);
  Value* targets = b.Unsqueeze(AsRows(b, RowsOfSteps(b, places), 2), {1});
  layer.sequence = b.Reshape(b.Op("ScatterND", {rows, targets, rows}), b.ShapeOf(inputs.sequence));
  Values results = BuildRecurrent(b, layer);
  Value* before = inputs.before_first != nullptr && !inputs.masked_steps_give_zeros
                      ? inputs.before_first
                      : ZerosShapedAs(b, results[1]);
  if (!inputs.returns_sequence) {
    Value* has_result = inputs.masked_steps_give_zeros
                            ? LastStepOf(b, InOrderTaken(b, inputs.mask, inputs))
                            : b.Less(0, layer.lengths);
    results[0] = b.Where(b.Unsqueeze(has_result, {1}), results[1], before);
    return results;
  }
  // From here on, which result each step takes. The first is `before`.
  if (inputs.masked_steps_give_zeros) {
    counts = b.Mul(counts, b.Int64(inputs.mask));
  } else if (inputs.goes_backwards) {
    Value* earlier = b.Sub(counts, b.Int64(inputs.mask));
    counts = b.Where(b.Less(earlier, layer.lengths), b.Add(earlier, 1), 0);
  }
  Value* all = b.Concat({b.Unsqueeze(before, {0}), results[0]});
  results[0] = b.Gather(AsRows(b, all, 2), RowsOfSteps(b, counts));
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
