#pragma once

#include <string>
#include <vector>

#include "tf_saved_model.pb.h"

// The traced functions of a TF2 SavedModel, which need not be signatures.
namespace tf2onnx {

// "name:N" for each trace of each function of the root object.
std::vector<std::string> SavedFunctionNames(const tf::SavedObjectGraph& objects);

// Adds a call of one trace to the graph, and makes it the only signature. `which` is "name:N",
// "name" for its first trace, or "N" for a trace of __call__.
void AddCallOfSavedFunction(const std::string& which, tf::MetaGraphDef& meta_graph);

}  // namespace tf2onnx
