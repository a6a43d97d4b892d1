#pragma once

#include "loader/loader.h"

namespace tf2onnx {

// Reads a TensorFlow.js layers model, from its model.json or its folder, as a KerasModel.
extern const Loader kTfjsLayersLoader;

}  // namespace tf2onnx
