#pragma once

#include <functional>

#include "handlers/node_context.h"

namespace tf2onnx {

// Multiplies data by the weights of one direction. The Builder may be that of a loop's body.
using CellProduct = std::function<Value*(Builder&, Value* data)>;
// For the weights that are this input of the node.
using CellProductOf = std::function<CellProduct(int64_t input, int64_t direction)>;

// An LSTM whose products round their data to its own range. They get the very elements that ONNX
// Runtime takes that range from.
Values RoundingLstm(NodeContext& node, const CellProductOf& product_of);

}  // namespace tf2onnx
