#pragma once

#include <optional>
#include <string>
#include <vector>

#include "onnx_ops/builder.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

struct Activation {
  // As ONNX's recurrent ops call it.
  std::string name;
  std::vector<float> alpha;
  std::vector<float> beta;

  bool operator==(const Activation&) const = default;
};

// One gate's share of the weights. Null stands for zeros, except in the two matrices.
struct GateWeights {
  // [hidden, input] and [hidden, hidden].
  Value* input = nullptr;
  Value* state = nullptr;
  // All [hidden].
  Value* input_bias = nullptr;
  Value* state_bias = nullptr;
  Value* peephole = nullptr;
};

// One direction of one layer.
struct RecurrentLayer {
  // "LSTM", "GRU" or "RNN".
  std::string op;
  int64_t hidden_size = 0;
  // In ONNX's order: input, output, forget, cell for LSTM; update, reset, hidden for GRU.
  std::vector<GateWeights> gates;
  // Empty for ONNX's defaults.
  std::vector<Activation> activations;
  bool linear_before_reset = false;
  bool runs_backwards = false;
  // [time, batch, input].
  Value* sequence = nullptr;
  // [batch], from 0 up to the number of steps; null for all steps.
  Value* lengths = nullptr;
  // [batch, hidden] each: the hidden state, and for an LSTM the cell state. Null for zeros.
  Values initial;
};

// Gives the hidden state of each step, [time, batch, hidden], with zeros beyond a row's length.
// Then the last states, which are the initial ones for a row without steps.
Values BuildRecurrent(Builder& b, const RecurrentLayer& layer);

// The names in the node's attribute, for all its directions.
std::vector<std::string> ActivationsOf(const Node& layer);

// What keeps the runtime from computing such an op rightly, if anything.
std::optional<std::string> WhyCantRun(std::string_view op,
                                      const std::vector<std::string>& activations,
                                      bool has_peepholes, Runtime runtime);

// Reverses the first `lengths[i]` steps of each row i, or for null all steps.
Value* ReverseSteps(Builder& b, Value* x, Value* lengths, int64_t time_axis, int64_t batch_axis);

}  // namespace tf2onnx
