#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/graph.h"

// An ONNX file as IR, in the file's own spelling. Inputs are Placeholder nodes, weights are
// Constant nodes, local functions are inlined, and attributes that are left out have their
// defaults. A region reads values from further out directly, and its node lists them after its own
// inputs.
namespace tf2onnx {

// Attributes of each node: the opset that spells it, and how many of its inputs are its own.
inline constexpr const char* kSourceOpset = "_opset";
inline constexpr const char* kOwnInputs = "_inputs";
// Of a Placeholder: what the file calls each size; empty where it is fixed or has no name.
inline constexpr const char* kSizeNames = "_size_names";

struct OnnxModel {
  std::string path;
  // Without its folder and ".onnx".
  std::string name;
  int opset = 0;
  std::shared_ptr<Graph> graph;
  Values inputs;
  // Those that hold weights.
  std::vector<std::string> data_files;
};

// False too for a file that can't be read, and for a pipe, which looking would use up.
bool IsOnnxFile(const std::string& path);

OnnxModel LoadOnnx(const std::string& path);

// The function by which ONNX defines the node's op, for inputs of these types.
std::shared_ptr<Graph> DefinitionOf(const Node& node, const Values& inputs);

}  // namespace tf2onnx
