#pragma once

#include <string>

#include "loader/keras/layer_tree.h"

namespace tf2onnx {

// The InputLayer that a Sequential model has, or that Keras would give it.
Layer InputLayerOf(const Layer& sequential, const KerasVersion& version);

// Of an InputLayer. The rank is unknown where the file states no shape.
Type TypeOfInput(const Layer& input);

}  // namespace tf2onnx
