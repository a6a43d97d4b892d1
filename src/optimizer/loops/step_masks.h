#pragma once

#include <optional>

#include "optimizer/loops/loop_view.h"

// How a recurrent loop leaves out steps of some rows of its batch.
namespace tf2onnx {

// Where(iteration < lengths, running, stopped), in any spelling.
struct LengthMask {
  // A value of the body that is the same in each iteration.
  Value* lengths;
  Value* running;
  Value* stopped;
};
std::optional<LengthMask> MatchLengthMask(const LoopView& loop, const Value* value);

// Where(mask[iteration], running, skipped), in any spelling.
struct GapMask {
  // A value of the body that is the same in each iteration: [time, batch] or [time, batch, 1].
  Value* mask;
  Value* running;
  Value* skipped;
};
std::optional<GapMask> MatchGapMask(const LoopView& loop, const Value* value);

// Whether the loop runs on until each row has reached its length or the sequence's `steps`.
bool RunsAllLengths(Value* trip_count, const Dim& steps, Value* lengths);

// Whether the value is a constant of zeros, perhaps reshaped or repeated. Does not follow captures.
bool IsAllZeros(const Value* value);

}  // namespace tf2onnx
