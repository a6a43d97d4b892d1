#include "handlers/tflite/lstm_cell.h"

#include <algorithm>
#include <cmath>

#include "handlers/tflite/operands.h"
#include "handlers/tflite/quantized_operands.h"
#include "ir/match.h"
#include "onnx_ops/quantization.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {
namespace {

// Offsets from the first weight. All but the projection's come for each gate in turn.
constexpr int64_t kStateWeights = 4;
constexpr int64_t kPeepholes = 8;
constexpr int64_t kBiases = 11;
constexpr int64_t kProjection = 15;

Value* OptionalWeights(const NodeContext& node, int64_t index, const Dims& dims) {
  Value* weights = RealInput(node, index);
  if (weights != nullptr && weights->dtype() != DType::kFloat32)
    FailInvalid("its input ", index, " must be a float, or have a scale");
  return weights != nullptr ? node.builder().Refine(weights, dims) : nullptr;
}

Value* ClippedAt(Builder& b, Value* x, float bound) {
  return bound > 0 ? b.Clip(x, -bound, bound) : x;
}

// The integer kernel bounds the levels themselves, whatever their zero point.
Value* ProjectionClippedAt(Builder& b, Value* x, float bound, const Quantization* stored) {
  if (stored == nullptr || !stored->is_for_whole_tensor()) return ClippedAt(b, x, bound);
  const double scale = stored->scale.ToDoubles()[0];
  const double zero = stored->zero.ToDoubles()[0];
  const double level = std::min<double>(std::trunc(bound / static_cast<float>(scale)), INT8_MAX);
  return level > 0 ? b.Clip(x, (-level - zero) * scale, (level - zero) * scale) : x;
}

Value* Normalized(Builder& b, Value* x) {
  constexpr double kEpsilon = 1e-8;
  Value* centred = b.Sub(x, b.Reduce("ReduceMean", x, {1}, true));
  return b.Div(
      centred,
      b.Op("Sqrt", {b.Add(b.Reduce("ReduceMean", b.Mul(centred, centred), {1}, true), kEpsilon)}));
}

}  // namespace

bool StartsAtZero(const Value* state) {
  const Node* levels = NarrowWeights(state);
  const Tensor* tensor = levels != nullptr ? levels->input(0)->constant() : state->constant();
  if (tensor == nullptr) return false;
  const std::optional<double> zero = levels != nullptr ? ConstantScalar(levels->input(2)) : 0.0;
  const Tensor& elements = tensor->splat_element() != nullptr ? *tensor->splat_element() : *tensor;
  return std::ranges::count(elements.ToDoubles(), zero) == elements.size();
}

LstmCell::LstmCell(const NodeContext& node, const Positions& positions)
    : node_(node),
      positions_(positions),
      // The integer kernel knows no other.
      activation_(QuantizationOfInput(node, 0) != nullptr ? "TANH" : ActivationOf(node)),
      has_diagonals_(node.attr_or("diagonal_recurrent_tensors", false)) {
  Builder& b = node.builder();
  const int64_t first = positions.weights;
  const Dim cells = FloatInput(node, first + kForget, Dims(2))->dim(0);
  projection_ = OptionalWeights(node, first + kProjection, {Dim(), cells});
  const Dim outputs = projection_ != nullptr ? projection_->dim(0) : cells;
  projection_bias_ = OptionalWeights(node, first + kProjection + 1, {outputs});
  if (!cells.is_static() || !outputs.is_static() || cells.Is(0))
    Fail(ErrorKind::kNotStatic, "the shapes of its weights must be known");
  states_ = {FloatInput(node, positions.states), FloatInput(node, positions.states + 1)};
  states_ = {b.Reshape(states_[0], Ints{-1, outputs.value()}),
             b.Reshape(states_[1], Ints{-1, cells.value()})};

  Values state_weights;
  for (const Gate gate : {kInput, kForget, kCell, kOutput}) {
    if (gate == kInput && node.optional_input(first) == nullptr) continue;
    present_.push_back(gate);
    Weights& weights = gates_[gate];
    weights.input = FloatInput(node, first + gate, {cells, Dim()});
    if (positions.more_input_weights >= 0)
      weights.input = b.Concat(
          {weights.input, FloatInput(node, positions.more_input_weights + gate, {cells, Dim()})},
          1);
    weights.state = FloatInput(node, first + kStateWeights + gate,
                               has_diagonals_ ? Dims{outputs} : Dims{cells, outputs});
    state_weights.push_back(weights.state);
    weights.input_bias = OptionalWeights(node, first + kBiases + gate, {cells});
    if (weights.input_bias == nullptr) FailInvalid("it lacks input ", first + kBiases + gate);
    if (gate != kCell)
      weights.peephole = OptionalWeights(node, first + kPeepholes + std::min(gate, kCell), {cells});
    if (positions.norms >= 0) weights.norm = OptionalWeights(node, positions.norms + gate, {cells});
  }
  state_weights_ =
      has_diagonals_ ? b.Concat(state_weights) : b.Transpose(b.Concat(state_weights), {1, 0});
}

std::optional<RecurrentLayer> LstmCell::AsOnnxLayer(const Dim& steps) const {
  // With tanh, a cell grows by at most 1 in each step, and so may never reach its bound.
  const float bound = node_.attr<float>("cell_clip");
  const bool stays_within_bound =
      !(bound > 0) || (activation_ == "TANH" && StartsAtZero(states_[1]) && steps.is_static() &&
                       static_cast<float>(steps.value()) <= bound);
  const bool is_plain = present_.size() == gates_.size() && projection_ == nullptr &&
                        gates_[kForget].norm == nullptr && !has_diagonals_;
  if (!is_plain || !stays_within_bound || !IsOneOf(activation_, {"RELU", "TANH"}) ||
      QuantizationOfInput(node_, positions_.states) != nullptr)
    return std::nullopt;
  const std::string curve = activation_ == "RELU" ? "Relu" : "Tanh";
  if (WhyCantRun("LSTM", {"Sigmoid", curve, curve}, gates_[kForget].peephole != nullptr,
                 node_.target().runtime))
    return std::nullopt;
  return RecurrentLayer{.op = "LSTM",
                        .hidden_size = states_[1]->dim(1).value(),
                        .gates = {gates_[kInput], gates_[kOutput], gates_[kForget], gates_[kCell]},
                        .activations = {{"Sigmoid"}, {curve}, {curve}}};
}

// Without norms, the integer kernel holds each partial sum of a gate in 16 bits, from -8 to 8.
Value* LstmCell::Saturated(Builder& b, Value* sum) const {
  const bool is_narrow = node_.has_attr(kHiddenLevels) && gates_[kForget].norm == nullptr;
  return is_narrow ? ClippedAt(b, sum, 8) : sum;
}

Value* LstmCell::InputTerms(Builder& b, Value* x) const {
  Values weights;
  Values biases;
  for (const Gate gate : present_) {
    weights.push_back(gates_[gate].input);
    biases.push_back(gates_[gate].input_bias);
  }
  Value* terms = b.Op("MatMul", {x, b.Transpose(b.Concat(weights), {1, 0})});
  // A norm comes before the bias.
  return gates_[kForget].norm != nullptr ? terms : Saturated(b, b.Add(terms, b.Concat(biases)));
}

Value* LstmCell::GateValue(Builder& b, Gate gate, Value* sum, Value* cell) const {
  const Weights& weights = gates_[gate];
  const int64_t cells = cell->dim(1).value();
  const int64_t place = std::ranges::find(present_, gate) - present_.begin();
  Value* x = b.Slice(sum, 1, place * cells, (place + 1) * cells);
  if (weights.peephole != nullptr) x = b.Add(Saturated(b, x), b.Mul(cell, weights.peephole));
  if (gates_[kForget].norm != nullptr) {
    if (weights.norm == nullptr) FailInvalid("only some of its gates have a norm");
    x = b.Add(b.Mul(Normalized(b, x), weights.norm), weights.input_bias);
  }
  return gate == kCell ? WithActivation(b, x, activation_) : b.Op("Sigmoid", {x});
}

// The integer kernel rounds with parameters of its own, which need not be the state's.
Value* LstmCell::CopiedIntoState(Builder& b, Value* hidden) const {
  const auto* own = node_.source().attributes.GetIf<std::vector<float>>(kHiddenLevels);
  const Quantization* state = QuantizationOfInput(node_, positions_.states);
  if (own == nullptr || state == nullptr) return hidden;
  const Quantization rounded = {Tensor::FromDoubles(DType::kFloat32, {}, {own->at(0)}),
                                Tensor::FromDoubles(state->zero.dtype(), {}, {own->at(1)})};
  return WithScaleOf(b, hidden, rounded, *state);
}

Values LstmCell::Step(Builder& b, Value* terms, const Values& states) const {
  Value* hidden = states[0];
  Value* cell = b.RefineAxis(states[1], 1, states_[1]->dim(1));
  Value* sum = b.Add(
      terms, has_diagonals_ ? b.Mul(b.Concat(Values(present_.size(), hidden), 1), state_weights_)
                            : b.Op("MatMul", {hidden, state_weights_}));
  Value* forget = GateValue(b, kForget, sum, cell);
  Value* input = present_[0] == kInput ? GateValue(b, kInput, sum, cell) : b.Sub(1, forget);
  cell = b.Add(b.Mul(forget, cell), b.Mul(input, GateValue(b, kCell, sum, cell)));
  cell = AsIfStoredIn(b, ClippedAt(b, cell, node_.attr<float>("cell_clip")),
                      *node_.source().input(positions_.states + 1));
  hidden = b.Mul(GateValue(b, kOutput, sum, cell), WithActivation(b, cell, activation_));
  if (projection_ != nullptr) {
    hidden = b.Op("MatMul", {hidden, b.Transpose(projection_, {1, 0})});
    if (projection_bias_ != nullptr) hidden = b.Add(hidden, projection_bias_);
    hidden = ProjectionClippedAt(b, hidden, node_.attr<float>("proj_clip"),
                                 QuantizationOfInput(node_, positions_.states));
  } else {
    hidden = CopiedIntoState(b, hidden);
  }
  return {AsIfStoredIn(b, hidden, *node_.source().input(positions_.states)), cell};
}

}  // namespace tf2onnx
