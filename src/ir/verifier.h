#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Checks what every pass may rely on in a sorted graph: values are defined before they are used,
// use lists agree with inputs, and constants have their tensor's type. Fails as our own fault.
void Verify(const Graph& graph);

}  // namespace tf2onnx
