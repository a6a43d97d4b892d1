#pragma once

#include <string>
#include <utility>

#include "ir/attribute.h"

namespace tf2onnx {

// The path of the asset `name` in `folder`. Fails if it is missing, or would lead out of `root`.
std::string AssetPath(const std::string& root, const std::string& folder, const std::string& name);

// The keys and values that InitializeTableFromTextFile, with these attributes, reads from a file.
std::pair<Tensor, Tensor> ReadVocabulary(const std::string& path, const Attributes& attributes,
                                         DType key_type, DType value_type);

}  // namespace tf2onnx
