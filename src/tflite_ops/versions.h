#pragma once

#include "ir/graph.h"
#include "tflite_ops/builtins.h"

namespace tf2onnx {

// The oldest version of the operator that takes this node's types, ranks and options. A runtime
// that is too old then says so, and a delegate knows what it may take.
int VersionOf(const Builtin& builtin, const Node& node);

}  // namespace tf2onnx
