#pragma once

#include "ir/graph.h"

// What reads and writes of a variable compute, in ops on plain tensors.
namespace tf2onnx {

// The read's first input must be the variable's value by now.
void TurnIntoPlainRead(Graph& graph, Node& read);

// Returns null for a kind of write that has no counterpart on plain tensors.
Value* ValueAfterWrite(Graph& graph, const Node& write, Value* before);

}  // namespace tf2onnx
