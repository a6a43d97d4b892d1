#pragma once

#include <string>

#include "loader/keras/layer_tree.h"

namespace tf2onnx {

// Lays out the weights of Keras 1, of Theano and of the cuDNN layers as today's Keras does.
// `backend` is "tensorflow" or the like, or empty where it is not known.
void UpgradeWeights(Layer& layer, const KerasVersion& version, const std::string& backend);

// Keras 1 does not state its backend, but the names of its weights tell.
std::string BackendOf(const KerasFiles& files, const KerasVersion& version);

}  // namespace tf2onnx
