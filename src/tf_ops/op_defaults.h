#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Gives a node of a TensorFlow op the attributes that it leaves out. Unlike op_defs.h, this header
// needs no protobuf.
void AddDefaultAttributes(Node& node);

}  // namespace tf2onnx
