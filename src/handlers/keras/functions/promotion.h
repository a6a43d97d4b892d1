#pragma once

#include <vector>

#include "handlers/keras/layer_call.h"

// The types that Keras 3 computes in on its TensorFlow backend, where floatx is float32.
namespace tf2onnx::functions {

// A weak Python number takes the other operand's type if that is of its kind. A strong one counts
// as an int32 or a float32.
enum class Scalars { kWeak, kStrong };

DType ResultType(const LayerCall& call, const std::vector<Argument>& operands, Scalars scalars);
// Converts them to their ResultType().
Values Promoted(const LayerCall& call, const std::vector<Argument>& operands,
                Scalars scalars = Scalars::kStrong);
// The same, and on to a float.
Values PromotedToFloat(const LayerCall& call, const std::vector<Argument>& operands,
                       Scalars scalars = Scalars::kStrong);
// The arguments `x1` and `x2`.
std::vector<Argument> OperandPair(LayerCall& call);

// For functions that compute only in floats.
Value* AsFloat(const LayerCall& call, Value* x);
// Makes int32 of bool.
Value* AsNumber(Builder& b, Value* x);
// Sums and products of small integers have 32 bits.
Value* AsAccumulator(Builder& b, Value* x);

}  // namespace tf2onnx::functions
