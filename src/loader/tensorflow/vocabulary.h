#pragma once

#include <string>
#include <utility>

#include "ir/attribute.h"
#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

// The path of the model's asset `name`. Fails if it is missing, or outside the model's folder.
std::string AssetPath(const TensorFlowModel& model, const std::string& name);

// The keys and values that InitializeTableFromTextFile, with these attributes, reads from a file.
std::pair<Tensor, Tensor> ReadVocabulary(const std::string& path, const Attributes& attributes,
                                         DType key_type, DType value_type);

}  // namespace tf2onnx
