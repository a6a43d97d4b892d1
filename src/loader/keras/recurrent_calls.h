#pragma once

#include <string>

#include "loader/keras/layer_tree.h"
#include "loader/keras/node_maker.h"

// What the graph has to know of the states of recurrent layers.
namespace tf2onnx {

// 1, and one more for each state that the layer returns.
int64_t OutputCountOf(const Layer& layer);

// Gives a stateful layer a kKerasState for each of its states, as its `initial_state`. Returns
// them.
Values AddStateInputs(const Layer& layer, const std::string& name, const Dim& batch,
                      NodeMaker& nodes, CallArguments& call);

// A Bidirectional's call for its forward (0) or backward (1) layer, with that layer's initial
// state.
CallArguments CallOfDirection(const CallArguments& call, size_t direction);

}  // namespace tf2onnx
