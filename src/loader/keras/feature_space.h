#pragma once

#include "keras_ops/python_json.h"

namespace tf2onnx {

// The config of a Functional model that computes what a FeatureSpace does. Its first layers are the
// preprocessors, one for each input, in the order in which Keras stores their weights.
KerasJson FeatureSpaceAsModel(const KerasJson& config);

}  // namespace tf2onnx
