#pragma once

#include "base/log.h"
#include "ir/graph.h"

namespace tf2onnx {

// Gives loops a trip count, has them stack what they write to a list, and drops what they carry
// for nothing.
bool SimplifyLoops(Graph& graph);

// Makes an LSTM, GRU or RNN of each loop that computes one. Says why not, where one nearly does.
bool FuseRecurrentLoops(Graph& graph, const Log& log);

// Makes one bidirectional node of two that run over the same input in opposite directions.
bool JoinDirections(Graph& graph);

}  // namespace tf2onnx
