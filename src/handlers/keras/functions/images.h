#pragma once

#include <functional>

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// Makes a channels-last batch of an argument, which may be one image, and may have its channels
// first if the call's `data_format` says so.
Value* AsImageBatch(LayerCall& call, const Argument& images, int64_t spatial_axes = 2);
// Runs `transform` on the first argument as such a batch, and gives its result the first layout.
Value* OnImageBatch(LayerCall& call, const std::function<Value*(Value*)>& transform,
                    int64_t spatial_axes = 2);

// These take and give channels-last batches.
Value* Luminance(const LayerCall& call, Value* images);
// The gradients along the height and the width are a new last axis.
Value* SobelGradients(const LayerCall& call, Value* images);

}  // namespace tf2onnx::functions
