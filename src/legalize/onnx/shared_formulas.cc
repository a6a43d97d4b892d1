#include <span>

#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/onnx/other_runtimes.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// The inputs of ONNX's recurrent ops.
enum RecurrentInput : uint8_t { kSequence, kInputWeights, kLengths = 4 };

// One more input feature, which is 1 past a row's end, closes the input gate and opens the forget
// gate. The cell state then stays what it was.
void HoldCellsPastEnd(Builder& b, Values& inputs, Value* has_ended, int64_t hidden_size) {
  constexpr double kSaturating = 1e4;
  const DType dtype = inputs[kSequence]->dtype();
  std::vector<double> weights;
  for (const double gate : {-kSaturating, 0.0, kSaturating, 0.0})
    weights.insert(weights.end(), hidden_size, gate);
  Value* column = b.Constant(Tensor::FromDoubles(dtype, {1, std::ssize(weights), 1}, weights));
  inputs[kInputWeights] = b.Concat({inputs[kInputWeights], column}, 2);
  inputs[kSequence] = b.Concat({inputs[kSequence], b.Cast(has_ended, dtype)}, 2);
}

// The attributes of one direction, run forwards.
Attributes ForOneDirection(Attributes attributes, int64_t direction, int64_t directions) {
  attributes.Set("direction", std::string("forward"));
  const auto names = attributes.Get<std::vector<std::string>>("activations");
  const int64_t count = std::ssize(names) / directions;
  attributes.Set("activations", Pick(names, Iota(direction * count, (direction + 1) * count)));
  return attributes;
}

// Gives the layer's results for one direction, each with an axis for that direction.
Values RunDirection(Builder& b, const Node& layer, int64_t direction, int64_t directions) {
  Value* lengths = b.Int64(layer.input(kLengths));
  const bool runs_backwards =
      direction == 1 || layer.attributes.Get<std::string>("direction") == "reverse";
  const auto in_order = [&](Value* x) {
    return runs_backwards ? ReverseSequenceByGather(b, x, lengths, 0, 1) : x;
  };
  Values inputs = layer.inputs();
  inputs[kLengths] = nullptr;
  for (Value*& input : std::span(inputs).subspan(kInputWeights)) {
    if (input != nullptr) input = b.Slice(input, 0, direction, direction + 1);
  }
  Value* steps = b.Unsqueeze(b.Iota(b.Sizes(inputs[kSequence], {0})), {1, 2});
  Value* ends = b.Unsqueeze(lengths, {1});
  Value* is_running = b.Less(steps, ends);
  inputs[kSequence] = b.Where(is_running, in_order(inputs[kSequence]), 0);
  if (layer.output_count() > 2)
    HoldCellsPastEnd(b, inputs, b.Not(is_running), layer.attributes.Get<int64_t>("hidden_size"));
  Values results =
      b.MultiOp(layer.op, inputs, ForOneDirection(layer.attributes, direction, directions),
                layer.output_count());
  Value* states = b.Where(is_running, b.Squeeze(results[0], {1}), 0);
  results[0] = b.Unsqueeze(in_order(states), {1});
  results[1] = b.Reduce("ReduceSum", b.Where(b.Equal(b.Add(steps, 1), ends), states, 0), {0}, true);
  return results;
}

}  // namespace

Values RecurrentWithoutLengths(Builder& b, const Node& layer) {
  if (layer.optional_input(kLengths) == nullptr) return {};
  const bool has_two = layer.attributes.Get<std::string>("direction") == "bidirectional";
  Values results = RunDirection(b, layer, 0, has_two ? 2 : 1);
  if (!has_two) return results;
  const Values backwards = RunDirection(b, layer, 1, 2);
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = b.Concat({results[i], backwards[i]}, i == 0 ? 1 : 0);
  return results;
}

Value* ReverseSequenceByGather(Builder& b, Value* x, Value* lengths, int64_t time_axis,
                               int64_t batch_axis) {
  Value* steps = Along(b, b.Iota(b.Sizes(x, {time_axis})), time_axis, x->rank());
  Value* ends = Along(b, lengths, batch_axis, x->rank());
  Value* sources = b.Where(b.Less(steps, ends), b.Sub(b.Sub(ends, 1), steps), steps);
  return b.Refine(
      b.Op("GatherElements", {x, b.Expand(sources, b.ShapeOf(x))}, {{"axis", time_axis}}),
      x->type.shape);
}

Ints ReducedAxes(const Node& reduction) {
  const Value* x = reduction.input(0);
  if (!x->has_rank()) return {};
  if (reduction.optional_input(1) == nullptr) return Iota(0, x->rank());
  return NormalizeAxes(ConstantInts(reduction.input(1)).value_or(Ints{}), x->rank());
}

}  // namespace tf2onnx
