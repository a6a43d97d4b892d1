#pragma once

#include "base/log.h"
#include "ir/graph.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

// Turns a loop's counter into a trip count and the lists that it fills into stacked outputs, and
// drops the carried values that nothing needs.
bool SimplifyLoops(Graph& graph);

// Replaces each loop that computes an LSTM, GRU or RNN with that op. Logs the near misses.
bool FuseRecurrentLoops(Graph& graph, const Target& target, const Log& log);

// Joins two recurrent nodes that read one input in opposite directions. Logs the near misses.
bool JoinDirections(Graph& graph, const Log& log);

}  // namespace tf2onnx
