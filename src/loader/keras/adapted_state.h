#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loader/keras/files/keras_files.h"

// What a preprocessing layer has learnt, or was given.
namespace tf2onnx {

// Makes the class and the config say all that a handler needs. `built_shape` is that of the input
// which the layer was built for.
void UpgradePreprocessingLayer(std::string& layer_class, KerasJson& config,
                               const Shape& built_shape);

// The roles of the layer's variables, in the order that the file stores them; none for a class of
// another kind. `stored` is their number in a .keras file, or else -1.
std::vector<std::string> PreprocessingWeightRoles(std::string_view layer_class,
                                                  const KerasJson& config,
                                                  const KerasVersion& version, int64_t stored);

// The state that is no variable, as weights named by their roles. It is taken out of `config`, or
// read from the assets of `group`, which is the layer's path in a .keras file.
std::vector<StoredWeight> TakeVocabulary(std::string_view layer_class, KerasJson& config,
                                         const std::string& group, const KerasFiles& files);

}  // namespace tf2onnx
