#pragma once

#include <memory>

#include "loader/loader.h"

// An ONNX file as IR, in the file's own spelling. Inputs are Placeholder nodes, weights are
// Constant nodes, local functions are inlined, and attributes that are left out have their
// defaults.
namespace tf2onnx {

// An attribute of each node: the opset that spells it.
inline constexpr const char* kSourceOpset = "_opset";

// The model's one signature lists the graph's inputs and outputs.
extern const Loader kOnnxLoader;

// Gives a node the attributes that it leaves out, as the canonical opset has them.
void AddOnnxDefaults(Node& node);

// The function by which ONNX defines the node's op, for inputs of these types.
std::unique_ptr<Graph> DefinitionOf(const Node& node, const Values& inputs);

}  // namespace tf2onnx
