#pragma once

#include "ir/interface.h"

// What an ONNX model has of quantization, told by its ops.
namespace tf2onnx {

// The first node that is or holds a quantized op; null if there is none.
const Node* FindQuantizedNode(const Interface& interface);

// The nodes that round data to levels, and all that their results flow into.
NodeSet NodesAfterRounding(const Interface& interface);

}  // namespace tf2onnx
