#pragma once

#include <string>

#include "ir/graph.h"

// Edits that keep a TensorFlow graph valid for TensorFlow.
namespace tf2onnx {

// Adds an op with one output, which is named after the node that it serves.
Value* AddOpFor(Graph& graph, const Node& served, const std::string& op, const Values& inputs,
                DType dtype, Attributes attributes);
Value* AddCastFor(Graph& graph, const Node& served, Value* x, DType dtype);
// Adds an op with one output, whose type is also its attribute "T".
Value* AddTypedOp(Graph& graph, std::string op, std::string name, const Values& inputs,
                  DType dtype);
Value* AddConst(Graph& graph, std::string name, Tensor tensor);
// A Switch on a bool if `ways` is 0, and otherwise a _SwitchN on an index.
Node* AddSwitchOn(Graph& graph, std::string name, Value* value, Value* selector, int64_t ways);
Node* AddMerge(Graph& graph, std::string name, const Values& arrivals);

// These keep the node's name, its control inputs and the users of its first output.
void TurnIntoIdentity(Node& node, Value* input);
void TurnIntoConst(Node& node, Tensor tensor);
// For a node whose outputs are unused.
void TurnIntoNoOp(Node& node);

// Gives `replacement` the users and the name of `value`.
void Supersede(Value* value, Value* replacement);

}  // namespace tf2onnx
