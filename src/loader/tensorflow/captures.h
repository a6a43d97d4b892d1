#pragma once

#include <string>
#include <vector>

#include "tf_saved_model.pb.h"

namespace tf2onnx {

// A tensor of a TF2 SavedModel's main graph that a call passes for an object of the object graph.
struct Capture {
  int object = 0;
  std::string tensor;
};

// In the order of the graph's nodes.
std::vector<Capture> CapturesOf(const tf::MetaGraphDef& meta_graph);

}  // namespace tf2onnx
