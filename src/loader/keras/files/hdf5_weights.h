#pragma once

#include <map>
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
  // For the layers that the file has under an older path: that path, by today's.
  std::map<std::string, std::string> stored_paths;
};

// Its errors name the part.
KerasHdf5 ReadKerasHdf5(const FilePart& part);

// Makes one group of those with the same name, and sorts its weights by their numbers.
std::vector<WeightGroup> JoinedByPath(std::vector<WeightGroup> groups);

}  // namespace tf2onnx
