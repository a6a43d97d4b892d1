#pragma once

#include "loader/keras/layer_tree.h"

namespace tf2onnx {

// Gives a layer of Keras 1 or 2 the class and the settings that Keras 3 has for the same thing.
void UpgradeConfig(Layer& layer, const KerasVersion& version);

}  // namespace tf2onnx
