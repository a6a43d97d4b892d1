#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/tensor.h"
#include "keras_ops/python_json.h"
#include "keras_ops/version.h"
#include "loader/loader.h"

namespace tf2onnx {

struct StoredWeight {
  // As the file calls it, such as "dense/kernel:0" or "0".
  std::string name;
  Tensor value;
};

// How a file says which weights belong to which layer.
enum class WeightLayout {
  // .keras and .weights.h5. A group is a path without its "/vars", such as "layers/lstm_1/cell",
  // and
  // its weights are in the order of their numbers.
  kByClassAndPosition,
  // Legacy HDF5. A group is a layer of the outermost model, and its weights are in the order of
  // `weight_names`.
  kByLayerName,
  // The same in a file of only weights, whose layers may have had other names.
  kByLayerOrder,
  // TensorFlow.js. There is one group, and each weight has its layer's name in its own.
  kByWeightName,
};

struct WeightGroup {
  std::string name;
  std::vector<StoredWeight> weights;
};

// What any container of a Keras model holds.
struct KerasFiles {
  // The four are as in SourceModel.
  std::string format_name;
  std::string path;
  std::string name;
  std::vector<std::string> files;

  // The model's `class_name` and `config`.
  KerasJson model;
  // Nothing where no file states it.
  std::optional<KerasVersion> version;
  // Such as "tensorflow" or "theano"; empty where no file states it.
  std::string backend;

  WeightLayout layout = WeightLayout::kByClassAndPosition;
  // Only those that have weights, in the file's order, and not the optimizer's. The tensors are
  // views.
  std::vector<WeightGroup> groups;
  // Reads a file below assets/, such as "layers/string_lookup/vocabulary.txt", if there is one.
  std::function<std::optional<std::string>(const std::string&)> read_asset =
      [](const std::string& /*path*/) { return std::nullopt; };
};

// Whether the path is a Keras model, its architecture or its weights. Never throws.
bool RecognizesKerasFiles(const std::string& path);

// Reads `request.path`, and `request.weights` if it is given.
KerasFiles OpenKerasFiles(const LoadRequest& request);

}  // namespace tf2onnx
