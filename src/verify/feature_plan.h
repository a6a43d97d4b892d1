#pragma once

#include "base/json.h"
#include "ir/interface.h"

// What the Python side needs to make serialized Examples of the inputs of --features-as-inputs.
namespace tf2onnx {

// Null for any other tensor.
Json FeatureJson(const Value& input);
// The features that are no inputs, though TensorFlow demands them.
Json UnfedFeaturesJson(const Graph& graph, const Interface& interface);

}  // namespace tf2onnx
