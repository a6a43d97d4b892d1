#pragma once

#include <functional>

#include "onnx_ops/recurrent.h"

// Runs a cell over the steps of a sequence, as Keras does.
namespace tf2onnx {

struct StepInputs {
  // [time, batch, ...].
  Value* sequence = nullptr;
  // Bools, [time, batch]; null for none. A masked step leaves the states as they are.
  Value* mask = nullptr;
  // Null stands for zeros.
  Values initial;
  // A masked step repeats the result of the last one that counted, unless this says otherwise.
  bool masked_steps_give_zeros = false;
  // What it repeats before any has counted; null for zeros.
  Value* before_first = nullptr;
  bool returns_sequence = false;
  // The results are then in the order that the steps are taken.
  bool goes_backwards = false;
};

// Each gives the results of all steps or of the last one, and then the last states.

// As ONNX's LSTM, GRU or RNN. `layer` has all but its inputs. A mask needs opset 11.
Values StepsAsOneOp(Builder& b, RecurrentLayer layer, const StepInputs& inputs);

// As a Loop. `cell` gives the next states, of which the first is its result. No state may be null.
using CellStep = std::function<Values(Builder&, Value* x, const Values& states)>;
Values StepsAsLoop(Builder& b, const CellStep& cell, const StepInputs& inputs);

}  // namespace tf2onnx
