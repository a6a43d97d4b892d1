#pragma once

#include "ir/graph.h"

// The ops on plain tensors that do what the ops on variables do.
namespace tf2onnx {

// For a read whose first input is now the variable's value.
void TurnIntoPlainRead(Graph& graph, Node& read);

// What the variable holds after `write`; null for a kind of write that has no such op.
Value* ValueAfterWrite(Graph& graph, const Node& write, Value* before);

}  // namespace tf2onnx
