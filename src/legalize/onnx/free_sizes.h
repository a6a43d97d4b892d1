#pragma once

#include "onnx_ops/builder.h"

// Ops that ONNX Runtime gets wrong only where a size is free. Each gives null for a node that is
// safe as it is.
namespace tf2onnx {

// At opset 10, shape inference gives a sliced axis the symbol of the whole one, and the runtime
// then shares buffers of different sizes. It infers nothing for bounds that it can't know.
Value* SliceWithHiddenBounds(Builder& b, const Node& slice, int opset);

// An Einsum of two operands may end the process if one of them turns out to be empty.
Value* EinsumAsProduct(Builder& b, const Node& einsum, int opset);

}  // namespace tf2onnx
