#pragma once

#include <string>
#include <vector>

#include "optimizer/loops/loop_view.h"

namespace tf2onnx {

// Thrown with the reason why a loop stays a Loop.
struct NotExact {
  std::string reason;
};

// A state of a cell, and what the cell computes for it before any masking.
struct StateUpdate {
  int64_t slot;
  Value* current;
  Value* next;
  // Where it starts, if its slot carries several states side by side.
  std::optional<int64_t> first_column;
};

// The floats that a loop carries. The other fields are values of its body, or null.
struct LoopStates {
  std::vector<StateUpdate> states;
  // Each row's count of steps.
  Value* lengths = nullptr;
  // Which steps of each row count.
  Value* mask = nullptr;
};

// Throws NotExact unless all states skip the same steps.
LoopStates FindStates(const LoopView& loop);

}  // namespace tf2onnx
