#pragma once

#include "loader/tensorflow/traces.h"
#include "tf_saved_model.pb.h"

namespace tf2onnx {

// Adds a call of the trace to the graph, and makes it the only signature.
void AddCallOfTrace(const Trace& trace, tf::MetaGraphDef& meta_graph);

}  // namespace tf2onnx
