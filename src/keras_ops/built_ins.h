#pragma once

#include <string_view>

#include "keras_ops/version.h"

// The names that Keras itself defines. In an .h5 file, only they tell its layers from the user's.
namespace tf2onnx {

bool IsBuiltInLayer(std::string_view layer_class, const KerasVersion& version);
bool IsBuiltInActivation(std::string_view name, const KerasVersion& version);

// Why a DenseFeatures layer is refused.
inline constexpr const char* kFeatureColumnsAreUnread =
    "its feature columns are not read; export a SavedModel";

// One that runs over a sequence, unlike a cell.
bool IsRecurrentLayer(std::string_view layer_class);

// Whether a key of a config, or an argument, can't change what a trained model computes.
bool MattersOnlyInTraining(std::string_view name);

}  // namespace tf2onnx
