#pragma once

#include <string>

#include "handlers/keras/layer_call.h"

// Convolutions and pools, through the handlers of their layers. `settings` are those of the layer,
// without what the kernel's shape says.
namespace tf2onnx::functions {

Value* ConvolvedAsLayer(const LayerCall& call, Value* x, Value* kernel, KerasJson settings);
// Without a `pointwise` kernel it is only depthwise.
Value* SeparablyConvolved(const LayerCall& call, Value* x, Value* depthwise, Value* pointwise,
                          KerasJson settings);
// The name of the layer for the rank of `x`, such as "MaxPooling2D".
std::string LayerForRank(std::string_view stem, const Value* x);

}  // namespace tf2onnx::functions
