#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/mapped_file.h"
#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

// The folder's saved_model.pb or .pbtxt. Fails for a SavedModel in a form that we don't read.
std::optional<std::string> FindSavedModelFile(const std::string& folder);

TensorFlowModel LoadSavedModel(const std::shared_ptr<const MappedFile>& file,
                               const LoadRequest& request);

}  // namespace tf2onnx
