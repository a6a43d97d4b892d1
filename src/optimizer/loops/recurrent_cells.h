#pragma once

#include <optional>
#include <vector>

#include "onnx_ops/recurrent.h"
#include "optimizer/loops/loop_states.h"

namespace tf2onnx {

struct Cell {
  // Lacks the sequence, the lengths and the initial states.
  RecurrentLayer layer;
  // The values of the body whose concatenation is one step of the input sequence.
  Values inputs;
  // The hidden state, and for an LSTM the cell state.
  std::vector<StateUpdate> states;
};

// Matches the arithmetic of an LSTM, GRU or plain cell whose hidden state is `hidden`. Builds the
// weights with `outside`, in the graph around the loop.
std::optional<Cell> MatchCell(Builder& outside, const LoopView& loop, const StateUpdate& hidden,
                              const std::vector<StateUpdate>& all_states);

}  // namespace tf2onnx
