#include "onnx_ops/recurrent.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// Concatenates these parts of all gates, under a leading axis for the direction. Null if no gate
// has them.
Value* Packed(Builder& b, const RecurrentLayer& layer,
              std::initializer_list<Value * GateWeights::*> parts, size_t gate_count) {
  Values pieces;
  for (const auto part : parts) {
    for (size_t i = 0; i < gate_count; ++i) pieces.push_back(layer.gates[i].*part);
  }
  if (std::ranges::count(pieces, nullptr) == std::ssize(pieces)) return nullptr;
  for (Value*& piece : pieces) {
    if (piece != nullptr) continue;
    piece = b.Expand(b.Scalar(layer.sequence->dtype(), 0), b.Vector({layer.hidden_size}));
  }
  return b.Unsqueeze(b.Concat(pieces), {0});
}

// Sets the activations even if they are the defaults, so that two directions can be joined later.
void SetActivations(const RecurrentLayer& layer, Attributes& attributes) {
  std::vector<std::string> names = {"Sigmoid", "Tanh", "Tanh"};
  if (layer.op != "LSTM") names.pop_back();
  if (layer.op == "RNN") names.erase(names.begin());
  std::vector<float> alpha;
  std::vector<float> beta;
  for (size_t i = 0; i < layer.activations.size(); ++i) {
    const Activation& activation = layer.activations[i];
    names.at(i) = activation.name;
    alpha.insert(alpha.end(), activation.alpha.begin(), activation.alpha.end());
    beta.insert(beta.end(), activation.beta.begin(), activation.beta.end());
  }
  // ONNX Runtime's RNN needs a beta with each alpha, even if the activation has none.
  if (layer.op == "RNN" && !alpha.empty()) beta.resize(1);
  attributes.Set("activations", names);
  if (!alpha.empty()) attributes.Set("activation_alpha", alpha);
  if (!beta.empty()) attributes.Set("activation_beta", beta);
}

}  // namespace

Values BuildRecurrent(Builder& b, const RecurrentLayer& layer) {
  Value* x = b.Refine(layer.sequence, Dims(3));
  const size_t gates = layer.gates.size();
  Values inputs = {x, Packed(b, layer, {&GateWeights::input}, gates),
                   Packed(b, layer, {&GateWeights::state}, gates),
                   Packed(b, layer, {&GateWeights::input_bias, &GateWeights::state_bias}, gates),
                   layer.lengths != nullptr ? b.Cast(layer.lengths, DType::kInt32) : nullptr};
  for (Value* state : layer.initial) inputs.push_back(state ? b.Unsqueeze(state, {0}) : nullptr);
  if (layer.op == "LSTM") inputs.push_back(Packed(b, layer, {&GateWeights::peephole}, 3));
  Attributes attributes = {
      {"hidden_size", layer.hidden_size},
      {"direction", std::string(layer.runs_backwards ? "reverse" : "forward")}};
  if (layer.linear_before_reset) attributes.Set("linear_before_reset", 1);
  SetActivations(layer, attributes);
  Values results = b.MultiOp(layer.op, inputs, attributes, 1 + std::ssize(layer.initial));

  results[0] = b.Squeeze(results[0], {1});
  for (size_t i = 0; i < layer.initial.size(); ++i) {
    Value*& last = results[1 + i] = b.Squeeze(results[1 + i], {0});
    if (layer.initial[i] == nullptr) continue;
    // ONNX Runtime gives zeros for a row without steps.
    Value* steps = layer.lengths != nullptr ? b.Unsqueeze(layer.lengths, {1}) : b.Sizes(x, {0});
    last = b.Refine(b.Where(b.Less(0, steps), last, layer.initial[i]), last->type.shape);
  }
  return results;
}

std::vector<std::string> ActivationsOf(const Node& layer) {
  return layer.attributes.GetOr<std::vector<std::string>>("activations", {});
}

std::optional<std::string> WhyCantRun(std::string_view op,
                                      const std::vector<std::string>& activations,
                                      bool has_peepholes, Runtime runtime) {
  if (runtime != Runtime::kOpenVino && runtime != Runtime::kOpenCv) return std::nullopt;
  if (has_peepholes && runtime == Runtime::kOpenVino) return "OpenVINO ignores an LSTM's peepholes";
  const size_t period = op == "LSTM" ? 3 : 2;
  for (size_t i = 0; i < activations.size(); ++i) {
    const bool runs = runtime == Runtime::kOpenCv && op != "RNN"
                          ? activations[i] == (i % period == 0 ? "Sigmoid" : "Tanh")
                          : IsOneOf(activations[i], {"Relu", "Sigmoid", "Tanh"});
    if (!runs) return absl::StrCat(NameOf(runtime), " has no ", op, " with ", activations[i]);
  }
  return std::nullopt;
}

Value* ReverseSteps(Builder& b, Value* x, Value* lengths, int64_t time_axis, int64_t batch_axis) {
  if (lengths == nullptr) {
    return b.Slice(x, b.Vector({-1}), b.Vector({kToTheStart}), {time_axis}, b.Vector({-1}));
  }
  if (time_axis + batch_axis == 1) {
    // ONNX Runtime loses a row whose length is 0. A length of 1 also leaves the row unchanged.
    lengths = b.Int64(lengths);
    lengths = b.Where(b.Less(0, lengths), lengths, b.Min(b.Sizes(x, {time_axis}), 1));
    return b.Op("ReverseSequence", {x, lengths},
                {{"time_axis", time_axis}, {"batch_axis", batch_axis}});
  }
  Ints to_front = {time_axis, batch_axis};
  for (const int64_t axis : Iota(0, x->rank())) {
    if (axis != time_axis && axis != batch_axis) to_front.push_back(axis);
  }
  return b.Transpose(ReverseSteps(b, b.Transpose(x, to_front), lengths, 0, 1), Inverse(to_front));
}

}  // namespace tf2onnx
