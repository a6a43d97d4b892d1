#pragma once

#include <vector>

#include "emitter/streamed_message.h"
#include "ir/graph.h"
#include "tf_graph.pb.h"

// The large constants of an exported graph, which are read only when the file is written.
namespace tf2onnx {

// Its node is a Const that lacks the attribute "value".
struct PendingWeight {
  tf::NodeDef* node;
  Tensor tensor;
};

// The value of a Constant that is written as a PendingWeight, or null.
const Tensor* WeightOf(const Node& node);

// Of all weights in the graph and its regions, each counted once.
int64_t WeightBytesOf(Graph& graph);

// Moves weights from the regions into `graph`, and passes them in as arguments: all of them, or
// only those that the file would otherwise hold twice.
void MoveWeightsOutOfRegions(Graph& graph, bool moves_all);

// Takes the nodes and functions out of `graph`.
StreamedMessage BytesOf(tf::GraphDef& graph, const std::vector<PendingWeight>& weights);

}  // namespace tf2onnx
