#pragma once

#include "loader/keras/files/keras_files.h"

namespace tf2onnx {

// Moves the JSON of a model into `files`, with the version and the backend if it states them.
// Fails, as for damage, if it is not that of a model.
void TakeKerasArchitecture(KerasJson json, KerasFiles& files);

// Sets the version and the backend that `json` states, and leaves the others.
void TakeKerasOrigin(const KerasJson& json, KerasFiles& files);

}  // namespace tf2onnx
