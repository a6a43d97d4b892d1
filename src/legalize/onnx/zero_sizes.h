#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Below opset 14, a 0 in a Reshape's shape copies the input's size. Where the shape depends on the
// values of the inputs, any size may turn out 0, so the input is first given zeros in those places.
void GuardZeroSizes(Graph& model, int opset);

}  // namespace tf2onnx
