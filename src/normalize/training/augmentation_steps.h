#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ir/graph.h"

// A SavedModel does not record a Keras layer's class, and users can rename layers. So augmentation
// and noise layers are recognised by the ops that they apply to their input.
namespace tf2onnx {

// If `nodes` are a layer that does nothing with training=False, returns its class. `steps` are the
// nodes that the input's elements pass through, in the order of Upstream().
std::optional<std::string_view> TrainingOnlyLayer(const std::vector<Node*>& steps,
                                                  const std::vector<Node*>& nodes);

}  // namespace tf2onnx
