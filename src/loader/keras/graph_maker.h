#pragma once

#include "loader/keras/keras_model.h"
#include "loader/keras/layer_tree.h"

namespace tf2onnx {

struct GraphOptions {
  // The files state no version of Keras.
  bool version_is_guess = false;
  // Layers that are called with training=True act as they do without it.
  bool inference_mode = false;
};

// Fills in the model's graph, signature, states and results. It has its version already.
void MakeGraph(const Layer& tree, const GraphOptions& options, KerasModel& model);

}  // namespace tf2onnx
