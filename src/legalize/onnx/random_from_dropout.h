#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// From opset 22 ONNX Runtime has no kernels for RandomUniform, RandomNormal and their Like forms.
// It still runs Dropout, whose mask is fair random bits. Null where the op has a kernel.
Value* RandomFromDropout(Builder& builder, const Node& node, int opset);

}  // namespace tf2onnx
