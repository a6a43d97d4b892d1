#pragma once

#include <string>

#include "onnx_ops/builder.h"

// Scatters whose indices are known need no kernel that scatters, and fold where their data is
// constant too. Both functions give null where they don't apply.
namespace tf2onnx {

// A ScatterND that assigns to a slice, as `x[:, 2:4] = updates` does.
Value* AssignedToSlice(Builder& b, Value* x, Value* indices, Value* updates,
                       const std::string& reduction);

// Puts row i of `updates` into row places[i] of `rows`.
Value* ScatteredToKnownRows(Builder& b, Value* rows, const Value* places, Value* updates,
                            const std::string& reduction);

}  // namespace tf2onnx
