#pragma once

#include <cstdint>

#include "tf_graph.pb.h"

namespace tf2onnx {

// Makes a few edits. Most keep the graph true to its ops' signatures, so that it reaches the
// handlers and the passes; the others break its structure.
void MutateGraph(tf::GraphDef& graph, uint32_t seed);

// Adds the nodes of `other`, with one of its placeholders fed from `graph`.
void JoinGraphs(tf::GraphDef& graph, const tf::GraphDef& other, uint32_t seed);

}  // namespace tf2onnx
