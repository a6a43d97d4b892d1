// The operators that keep their state in variable tensors: LSTMs, RNNs and SVDF.

#include "onnx_ops/recurrent.h"

#include <map>

#include "handlers/registry.h"
#include "handlers/tflite/lstm_cell.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/quantized_operands.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {
namespace {

// The new values of an operator's variable inputs, by their positions.
using NewStates = std::map<int64_t, Value*>;

// The loader has given the operator an output for each input that is a variable.
Values WithNewStates(const NodeContext& node, Values results, const NewStates& states) {
  const Ints& overwritten = node.attr<Ints>(kOverwrittenInputs);
  if (std::ssize(results) + std::ssize(overwritten) != node.output_count())
    FailInvalid("it must have ", results.size(), " outputs");
  for (const int64_t index : overwritten) {
    const auto state = states.find(index);
    Value* old = node.input(index);
    const bool is_reshaped = state != states.end() && old->rank() != state->second->rank();
    results.push_back(state == states.end() ? old
                      : is_reshaped
                          ? node.builder().Reshape(state->second, node.builder().ShapeOf(old))
                          : state->second);
  }
  return results;
}

// An operator's input or output with the time first. One without that axis has a single step.
class Steps {
 public:
  explicit Steps(const NodeContext& node)
      : node_(node), is_sequence_(node.has_attr("time_major")) {}

  Value* Input(int64_t index) const {
    Value* x = FloatInput(node_, index, Dims(is_sequence_ ? 3 : 2));
    return is_sequence_ ? Swapped(x) : node_.builder().Unsqueeze(x, {0});
  }
  Value* Output(Value* y) const {
    return is_sequence_ ? Swapped(y) : node_.builder().Squeeze(y, {0});
  }

 private:
  Value* Swapped(Value* x) const {
    return node_.attr<bool>("time_major") ? x : node_.builder().Transpose(x, {1, 0, 2});
  }

  const NodeContext& node_;
  bool is_sequence_;
};

// A file has its states for one size of batch. Zeros serve for any.
Values ForBatchOf(Builder& b, Values states, Value* sequence) {
  for (Value*& state : states) {
    if (!StartsAtZero(state)) {
      const Dim& batch = sequence->dim(1);
      if (batch.is_static() && state->dim(0).is_static() && !batch.SameAs(state->dim(0)))
        FailInvalid("its state is for a batch of ", state->dim(0).value(), ", not ", batch.value(),
                    "; with --reset-state, zeros serve for any");
      b.RefineAxis(sequence, 1, state->dim(0));
      continue;
    }
    state = b.Expand(b.Scalar(DType::kFloat32, 0),
                     b.Concat({b.Sizes(sequence, {1}), b.Sizes(state, {1})}));
  }
  return states;
}

// These two give the first state of each step, and then the last states.
Values AsOnnxOp(Builder& b, RecurrentLayer layer, Value* sequence, Values states,
                bool runs_backwards) {
  ForBatchOf(b, states, sequence);
  std::ranges::replace_if(states, StartsAtZero, nullptr);
  layer.sequence = b.RefineAxis(sequence, 2, layer.gates[0].input->dim(1));
  layer.initial = states;
  layer.runs_backwards = runs_backwards;
  return BuildRecurrent(b, layer);
}

Values StepByStep(Builder& b, Value* terms, const Values& states, bool runs_backwards,
                  const std::function<Values(Builder&, Value*, const Values&)>& step) {
  if (terms->dim(0).Is(0)) FailInvalid("its sequence is empty");
  if (runs_backwards) terms = Reversed(b, terms, {0});
  Values results = RepeatSteps(
      b, SizeAlong(b, terms, 0), ForBatchOf(b, states, terms),
      [&](Builder& inner, Value* time, const Values& now) {
        const Values next = step(inner, inner.Gather(terms, time), now);
        return LoopStep{next, {next[0]}};
      },
      /*most_unrolled=*/1);
  std::ranges::rotate(results, results.end() - 1);
  results[0] = b.Refine(results[0], Dims{terms->dim(0), terms->dim(1), Dim()});
  if (runs_backwards) results[0] = Reversed(b, results[0], {0});
  return results;
}

Value* RunLstm(const NodeContext& node, Value* x, const LstmCell::Positions& positions,
               bool runs_backwards, NewStates& states) {
  Builder& b = node.builder();
  const LstmCell cell(node, positions);
  const std::optional<RecurrentLayer> layer =
      x->dim(0).Is(1) ? std::nullopt : cell.AsOnnxLayer(x->dim(0));
  const Values results = layer ? AsOnnxOp(b, *layer, x, cell.states(), runs_backwards)
                               : StepByStep(b, cell.InputTerms(b, x), cell.states(), runs_backwards,
                                            std::bind_front(&LstmCell::Step, &cell));
  states[positions.states] = results[1];
  states[positions.states + 1] = results[2];
  // The integer kernel copies the state's levels into the output.
  const Quantization* state = QuantizationOfInput(node, positions.states);
  const Quantization* output = node.source().output()->quantization.get();
  return state && output ? WithScaleOf(b, results[0], *state, *output) : results[0];
}

// From `first` on, the inputs are the weights, the state's weights, the bias and the state.
Value* RunRnn(const NodeContext& node, Value* x, int64_t first, Value* more_weights,
              bool runs_backwards, NewStates& states) {
  Builder& b = node.builder();
  Value* weights = FloatInput(node, first, Dims(2));
  const Dim units = weights->dim(0);
  if (more_weights != nullptr) weights = b.Concat({weights, more_weights}, 1);
  const GateWeights gate = {weights, FloatInput(node, first + 1, {units, units}),
                            FloatInput(node, first + 2, {units})};
  const Values start = {FloatInput(node, first + 3, {Dim(), units})};
  const std::string activation = ActivationOf(node);
  Values results;
  if (IsOneOf(activation, {"RELU", "TANH"}) && !x->dim(0).Is(1) && units.is_static()) {
    const RecurrentLayer layer = {
        "RNN", units.value(), {gate}, {{activation == "RELU" ? "Relu" : "Tanh"}}};
    results = AsOnnxOp(b, layer, x, start, runs_backwards);
  } else {
    Value* terms = b.Add(b.Op("MatMul", {x, b.Transpose(weights, {1, 0})}), gate.input_bias);
    Value* state_weights = b.Transpose(gate.state, {1, 0});
    results = StepByStep(
        b, terms, start, runs_backwards, [&](Builder& inner, Value* term, const Values& now) {
          return Values{WithActivation(
              inner, inner.Add(term, inner.Op("MatMul", {now[0], state_weights})), activation)};
        });
  }
  states[first + 3] = results[1];
  return results[0];
}

// The inputs are the data, the hidden state, the weights, the bias and the cell. The gates are the
// input's, the cell's, the forget gate and the output's.
Values BasicLstm(NodeContext& node) {
  Builder& b = node.builder();
  Value* joined = b.Concat({FloatInput(node, 0, Dims(2)), FloatInput(node, 1, Dims(2))}, 1);
  Value* sums = b.Op("MatMul", {joined, b.Transpose(FloatInput(node, 2, Dims(2)), {1, 0})});
  sums =
      b.Add(sums, node.input(3)->dtype() == DType::kFloat32 ? node.input(3) : RealInput(node, 3));
  Value* cell = FloatInput(node, 4, Dims(2));
  const auto gate = [&](int64_t place, const char* curve) {
    Value* width = b.Sizes(cell, {1});
    return b.Op(curve, {b.Slice(sums, b.Mul(width, place), b.Mul(width, place + 1), {1})});
  };
  Value* next = b.Add(b.Mul(gate(0, "Sigmoid"), gate(1, "Tanh")), b.Mul(gate(2, "Sigmoid"), cell));
  Value* hidden = b.Mul(gate(3, "Sigmoid"), b.Op("Tanh", {next}));
  return WithNewStates(node, {hidden, next, joined, sums}, {{1, hidden}, {4, next}});
}

Values Lstm(NodeContext& node) {
  constexpr int64_t kFirstNorm = 20;
  if (node.attr_or<std::string>("kernel_type", "FULL") == "BASIC") return BasicLstm(node);
  const Steps steps(node);
  NewStates states;
  Value* y = RunLstm(node, steps.Input(0), {.norms = kFirstNorm}, false, states);
  return WithNewStates(node, {steps.Output(y)}, states);
}

Values Rnn(NodeContext& node) {
  const Steps steps(node);
  NewStates states;
  Value* y = RunRnn(node, steps.Input(0), 1, nullptr, false, states);
  return WithNewStates(node, {steps.Output(y)}, states);
}

// A second input with weights of its own goes to both directions. One without is the input of the
// backward direction.
Values InputsOfDirections(const NodeContext& node, int64_t second, bool has_weights) {
  const Steps steps(node);
  Value* x = steps.Input(0);
  if (!has_weights) return {x, node.optional_input(second) != nullptr ? steps.Input(second) : x};
  return Values(2, node.builder().Concat({x, steps.Input(second)}, 2));
}

Values BothDirections(const NodeContext& node, Value* forward, Value* backward,
                      const NewStates& states) {
  const Steps steps(node);
  if (node.attr<bool>("merge_outputs"))
    return WithNewStates(node, {steps.Output(node.builder().Concat({forward, backward}, 2))},
                         states);
  return WithNewStates(node, {steps.Output(forward), steps.Output(backward)}, states);
}

Values BidirectionalLstm(NodeContext& node) {
  const bool has_more = node.optional_input(41) != nullptr;
  const Values x = InputsOfDirections(node, 39, has_more);
  NewStates states;
  Value* forward =
      RunLstm(node, x[0], {.weights = 1, .states = 35, .more_input_weights = has_more ? 40 : -1},
              false, states);
  Value* backward =
      RunLstm(node, x[1], {.weights = 18, .states = 37, .more_input_weights = has_more ? 44 : -1},
              true, states);
  return BothDirections(node, forward, backward, states);
}

Values BidirectionalRnn(NodeContext& node) {
  const bool is_time_major = node.attr<bool>("time_major");
  if (!is_time_major && node.optional_input(9) != nullptr && node.optional_input(10) == nullptr)
    FailUnsupported("LiteRT reads the backward direction's own input only with time_major");
  if (is_time_major && QuantizationOfInput(node, 1) != nullptr)
    node.Warn(
        "LiteRT's kernel for a time-major BIDIRECTIONAL_SEQUENCE_RNN with int8 weights runs "
        "over the sequence many times; this model runs over it once, as the float kernel does");
  const Values x = InputsOfDirections(node, 9, node.optional_input(10) != nullptr);
  NewStates states;
  Value* forward = RunRnn(node, x[0], 1, node.optional_input(10), false, states);
  Value* backward = RunRnn(node, x[1], 5, node.optional_input(11), true, states);
  return BothDirections(node, forward, backward, states);
}

// Each filter has a memory of its last results, with the newest last. The inputs are the data, the
// filters, the weights of the memories, the bias and the memories.
Values Svdf(NodeContext& node) {
  Builder& b = node.builder();
  Value* filters = FloatInput(node, 1, Dims(2));
  Value* weights = FloatInput(node, 2, {filters->dim(0), Dim()});
  const std::optional<Ints> sizes = StaticSizes(weights->type.shape);
  const int64_t rank = CountOption(node, "rank");
  if (!sizes || ElementCount(*sizes) == 0 || (*sizes)[0] % rank != 0)
    FailInvalid("its weights don't fit its rank");
  Value* newest = b.Op("MatMul", {FloatInput(node, 0, Dims(2)), b.Transpose(filters, {1, 0})});
  newest = b.Unsqueeze(AsIfStoredIn(b, newest, *node.source().input(4)), {2});
  Value* memory = b.Reshape(FloatInput(node, 4), Ints{-1, (*sizes)[0], (*sizes)[1]});
  memory = b.Concat({b.Slice(memory, 2, 1, (*sizes)[1]), newest}, 2);
  Value* terms =
      b.Reshape(b.Mul(memory, weights), Ints{-1, (*sizes)[0] / rank, rank * (*sizes)[1]});
  Value* y = b.Reduce("ReduceSum", terms, {2}, false);
  if (Value* bias = RealInput(node, 3)) y = b.Add(y, bias);
  // The integer kernel leaves the activation to the range of its output.
  if (QuantizationOfInput(node, 0) == nullptr) y = WithActivation(b, y, ActivationOf(node));
  return WithNewStates(node, {y}, {{4, memory}});
}

}  // namespace

void RegisterTfliteRecurrent(Registry& registry) {
  registry.Add("BIDIRECTIONAL_SEQUENCE_LSTM", BidirectionalLstm);
  registry.Add("BIDIRECTIONAL_SEQUENCE_RNN", BidirectionalRnn);
  registry.Add({"LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"}, Lstm);
  registry.Add({"RNN", "UNIDIRECTIONAL_SEQUENCE_RNN"}, Rnn);
  registry.Add("SVDF", Svdf);
  registry.Limit("BIDIRECTIONAL_SEQUENCE_RNN",
                 "an input for each direction only with time_major; int8 weights compute as in the "
                 "float kernel");
  registry.Limit({"LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"}, "in int8, only the states are rounded");
  registry.Limit("LSTM", "no gates of 8 bits");
}

}  // namespace tf2onnx
