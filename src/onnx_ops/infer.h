#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Sets the types of a node's outputs. Fails where its inputs don't fit the op.
void InferTypes(Node& node);

}  // namespace tf2onnx
