#pragma once

#include "loader/keras/layer_tree.h"

namespace tf2onnx {

// Gives each layer of the model its weights. A layer whose weights don't fit gets a defect.
void MatchWeights(Layer& model, const KerasFiles& files, const KerasVersion& version);

}  // namespace tf2onnx
