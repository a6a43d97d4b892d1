#pragma once

#include "loader/tensorflow/tensorflow_model.h"
#include "tf_saved_model.pb.h"

namespace tf2onnx {

// Binds the variables that a TF2 SavedModel's calls capture, the way tf.saved_model.load does.
// Names can't serve: they repeat, and some exports have no Saver that covers the variables.
VariableKeys KeysByObjectGraph(const tf::MetaGraphDef& meta_graph, Checkpoint& checkpoint);

}  // namespace tf2onnx
