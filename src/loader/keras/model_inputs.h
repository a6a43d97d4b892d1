#pragma once

#include <vector>

#include "loader/keras/layer_tree.h"
#include "loader/keras/node_maker.h"

namespace tf2onnx {

// In the model's order. For a Sequential without one, the one that Keras would give it.
std::vector<Layer> InputLayersOf(const Layer& model, const KerasVersion& version);

// What a call gives an inner model, in the order of its `inputs`. A dict goes by the model's own
// keys, or else by the names of its inputs.
Flows ArgumentsFor(const Layer& model, const std::vector<Layer>& inputs, const CallArguments& call);

// Of an InputLayer. The rank is unknown where the file states no shape.
Type TypeOfInput(const Layer& input);

}  // namespace tf2onnx
