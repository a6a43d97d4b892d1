#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/keras/files/file_part.h"
#include "loader/keras/files/keras_files.h"

namespace tf2onnx {

// What Keras has put into one HDF5 file.
struct KerasHdf5 {
  // Only a legacy file of a whole model has this.
  std::optional<std::string> model_config;
  std::optional<KerasVersion> version;
  std::string backend;
  // kByLayerName for any legacy file.
  WeightLayout layout = WeightLayout::kByClassAndPosition;
  std::vector<WeightGroup> groups;
  // False for a file with neither layout, such as a data set.
  bool is_of_keras = true;
};

// Its errors name the part.
KerasHdf5 ReadKerasHdf5(const FilePart& part);

// Makes one group of those with the same name, and sorts its weights by their numbers.
std::vector<WeightGroup> JoinedByPath(std::vector<WeightGroup> groups);

// The path as Keras writes it today. Keras 2.13 had another name for "layers", and on Windows it
// kept backslashes.
std::string CurrentKerasPath(std::string_view path);

}  // namespace tf2onnx
