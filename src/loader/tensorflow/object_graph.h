#pragma once

#include <string>
#include <vector>

#include "loader/tensorflow/tensorflow_model.h"
#include "tf_saved_model.pb.h"

namespace tf2onnx {

// A function's captured variable, table or constant: its id in the object graph, and the tensor of
// the main graph that a call passes for it.
struct Capture {
  int object = 0;
  std::string tensor;
};

// In the order of the graph's nodes.
std::vector<Capture> CapturesOf(const tf::MetaGraphDef& meta_graph);

// Finds the checkpoint keys of the variables that a TF2 SavedModel's calls capture, as
// tf.saved_model.load does. Names can repeat, and some exports have no Saver for their variables.
VariableKeys KeysByObjectGraph(const tf::MetaGraphDef& meta_graph, Checkpoint& checkpoint);

}  // namespace tf2onnx
