#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

Value* Concatenated(const LayerCall& call, Values parts, int64_t axis);
Values EqualParts(const LayerCall& call, Value* x, int64_t count, int64_t axis);
// Without a `count`, the axis needs a fixed size.
Values Unstacked(const LayerCall& call, Value* x, const Argument& count, int64_t axis);
// `indexing` is "xy" or "ij".
Values GridCoordinates(Builder& b, const Values& vectors, const Argument& indexing);
// Fails on a number of results that no model has.
std::vector<DType> ResultTypes(const Value* x, int64_t count);

}  // namespace tf2onnx::functions
