#pragma once

#include <string>

#include "handlers/keras/layer_call.h"

namespace tf2onnx {

// As tf.image.resize() on a channels-last batch. It gives float32, except for "nearest".
Value* ResizeImages(const LayerCall& call, Value* images, Value* size, const std::string& method,
                    bool antialias = false);

}  // namespace tf2onnx
