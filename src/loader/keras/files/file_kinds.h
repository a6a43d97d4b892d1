#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/mapped_file.h"

// Tells Keras's files apart by their content.
namespace tf2onnx {

enum class KerasFileKind { kHdf5, kZip, kJson, kOther };

KerasFileKind KindOfKerasFile(std::string_view bytes);

// For a file or a folder that holds no Keras model or weights: says what it is, where we can tell.
[[noreturn]] void FailAsNoKerasFile(const MappedFile& file, bool is_for_weights);
void RefuseTensorFlowWeights(const std::string& path);

// The files beside `architecture` that may hold its weights, the likeliest first.
std::vector<std::string> WeightFilesBeside(const std::string& architecture);
std::vector<std::string> ArchitecturesBeside(const std::string& weights);

}  // namespace tf2onnx
