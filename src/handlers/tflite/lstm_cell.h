#pragma once

#include <array>

#include "handlers/node_context.h"
#include "onnx_ops/recurrent.h"

namespace tf2onnx {

// One direction of an LSTM operator, with all the variants that TFLite has.
class LstmCell {
 public:
  // Where the inputs of one direction begin.
  struct Positions {
    int64_t weights = 1;
    // The hidden state, and then the cell.
    int64_t states = 18;
    // -1 where the operator has none.
    int64_t norms = -1;
    int64_t more_input_weights = -1;
  };

  LstmCell(const NodeContext& node, const Positions& positions);

  const Values& states() const { return states_; }
  // ONNX's layer, if it computes exactly this over `steps` steps. It still lacks its sequence.
  std::optional<RecurrentLayer> AsOnnxLayer(const Dim& steps) const;
  // What the input adds to all gates, for any leading axes.
  Value* InputTerms(Builder& b, Value* x) const;
  // From one step's terms and the states, the next states.
  Values Step(Builder& b, Value* terms, const Values& states) const;

 private:
  enum Gate : uint8_t { kInput, kForget, kCell, kOutput };
  struct Weights : GateWeights {
    Value* norm = nullptr;
  };

  Value* GateValue(Builder& b, Gate gate, Value* sum, Value* cell) const;
  Value* Saturated(Builder& b, Value* sum) const;
  Value* CopiedIntoState(Builder& b, Value* hidden) const;

  const NodeContext& node_;
  Positions positions_;
  std::string activation_;
  std::array<Weights, 4> gates_;
  // Without the input gate, where that is 1 - the forget gate.
  std::vector<Gate> present_;
  Value* projection_;
  Value* projection_bias_;
  Value* state_weights_;
  bool has_diagonals_;
  Values states_;
};

// Whether a state is known to be all zeros.
bool StartsAtZero(const Value* state);

}  // namespace tf2onnx
