#pragma once

#include <optional>

#include "ir/traversal.h"

namespace tf2onnx {

// The one element of a TensorFlow tensor, where a few simple steps on constants give it. This is
// for switches and rates; real folding happens on ONNX ops. Tensors in `inputs` are never known.
std::optional<double> KnownScalar(const Value* value, const ValueSet& inputs);

}  // namespace tf2onnx
