#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ir/graph.h"

// A SavedModel does not say which class a Keras layer has, and users choose the layers' names. So
// Keras's augmentation and noise layers are told by what they do to their input.
namespace tf2onnx {

// The class of a layer that does nothing with training=False, if these are the nodes of one.
// `steps` are those among `nodes` that the elements of the input pass through, in the order of
// Upstream().
std::optional<std::string_view> TrainingOnlyLayer(const std::vector<Node*>& steps,
                                                  const std::vector<Node*>& nodes);

}  // namespace tf2onnx
