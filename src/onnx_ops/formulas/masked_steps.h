#pragma once

#include "onnx_ops/builder.h"
#include "onnx_ops/recurrent.h"

namespace tf2onnx {

// ONNX's recurrent ops know only a length for each row, but a mask may have gaps. So the steps that
// count are moved to the front, in their order, and the results are then moved back.
class MaskedSteps {
 public:
  static constexpr int kLowestOpset = 11;

  // `mask` has bools, [time, batch]. With `runs_backwards`, the last step is taken first.
  MaskedSteps(Builder& b, Value* mask, bool runs_backwards);

  // `sequence` is [time, batch, ...].
  Value* CountedFirst(Value* sequence) const;
  // BuildRecurrent() for a layer whose sequence is from CountedFirst().
  Values Run(RecurrentLayer layer) const;

  // What a step that does not count gives.
  struct Filling {
    // Otherwise it repeats the result of the last step that counted.
    bool is_zeros = false;
    // What it repeats before any has counted; null for zeros.
    Value* before_first = nullptr;
  };
  // From the op's results for CountedFirst(): the result of each step in the order of the mask, and
  // that of the step that is taken last.
  Value* ResultsOfAll(Value* results, Value* last_state, const Filling& filling) const;
  Value* ResultOfLast(Value* last_state, const Filling& filling) const;

 private:
  Value* BeforeFirst(Value* last_state, const Filling& filling) const;
  Value* RowsOf(Value* steps) const;

  Builder& b_;
  Value* mask_;
  bool runs_backwards_;
  // For each step, how many count up to and including it.
  Value* counts_;
  Value* lengths_;
};

}  // namespace tf2onnx
