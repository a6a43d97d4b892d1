#pragma once

#include "handlers/node_context.h"

namespace tf2onnx {

// Also for an unknown rank.
Value* SumOfLastAxis(NodeContext& node, Value* x);

// Few ONNX ops order uint64. This moves it into int64, keeping the order, and leaves other types.
Value* ToOrderable(Builder& b, Value* x);
Value* FromOrderable(Builder& b, Value* x, DType original);

}  // namespace tf2onnx
