#pragma once

#include "handlers/registry.h"

namespace tf2onnx {

// A source may move or pool the integers that QuantizeLinear gives. Runs the handler of such a node
// between a Dequantize and a Quantize, like all other quantized ops. Any other node runs as it is.
Values RunOnRealNumbers(NodeContext& node, const Handler& handler);

// The inputs, with a byte for each level of 4 bits. Refuses those unless the op dequantizes them.
Values InputsInBytes(const NodeContext& node);

}  // namespace tf2onnx
