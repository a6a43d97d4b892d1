#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Gives a node of a TensorFlow op the attributes that it leaves out. Unlike op_defs.h, this header
// needs no protobuf.
void AddDefaultAttributes(Node& node);

// The same for a node that did not come from TensorFlow. It also gets the attributes that only
// repeat its operands' types and counts. Fails if the operands don't fit the op.
void CompleteAndCheck(Node& node);

}  // namespace tf2onnx
