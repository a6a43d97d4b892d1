#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Changes a node in place to how `opset` spells its op: an argument as an attribute instead of an
// input, and so on. Fails with kWrongOpset where that opset can't say it.
void Respell(Builder& builder, Node& node, int opset);

}  // namespace tf2onnx
