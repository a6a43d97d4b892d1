#pragma once

#include "loader/loader.h"

namespace tf2onnx {

// Reads a TensorFlow.js graph model, from its model.json or its folder, as a TensorFlowModel.
extern const Loader kTfjsLoader;

}  // namespace tf2onnx
