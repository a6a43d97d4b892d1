#pragma once

#include <optional>

#include "ir/traversal.h"

namespace tf2onnx {

// Evaluates a one-element TensorFlow tensor that a few simple ops compute from constants. This is
// for predicates and dropout rates; real folding works on ONNX ops. `inputs` count as unknown.
std::optional<double> KnownScalar(const Value* value, const ValueSet& inputs);

}  // namespace tf2onnx
