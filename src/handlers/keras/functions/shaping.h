#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// None reverses the axes.
Value* PermutedAxes(Builder& b, Value* x, const Argument& perm);
Value* SwappedAxes(Builder& b, Value* x, int64_t first, int64_t second);
Value* MovedAxes(Builder& b, Value* x, const Ints& sources, const Ints& destinations);
// Puts axes of size 1 in front.
Value* WithRankAtLeast(Builder& b, Value* x, int64_t rank);
// `mode` is "constant", "reflect" or "symmetric", in any case.
Value* PaddedByMode(const LayerCall& call, Value* x, Value* widths, const Argument& mode,
                    const Argument& fill);
// NumPy's repeat.
Value* RepeatedElements(const LayerCall& call, Value* x, Value* counts, int64_t axis);
// Counterclockwise, from the first axis to the second.
Value* QuarterTurns(Builder& b, Value* x, int64_t turns, int64_t first, int64_t second);

}  // namespace tf2onnx::functions
