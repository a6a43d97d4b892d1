#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"

namespace tf2onnx {

// An input or output of the part of an ONNX graph that is wanted.
struct OnnxPort {
  // In the source graph.
  Value* value;
  std::string name;
  // For an input, in ONNX's layout.
  Type type;
  bool as_channels_last = false;
};

struct OnnxInterface {
  std::vector<OnnxPort> inputs;
  std::vector<OnnxPort> outputs;
  // Of the sizes that the user named.
  Symbols symbols;

  // The nodes between the inputs and the outputs, sorted.
  std::vector<Node*> NeededNodes() const;
};

struct OnnxProblem {
  std::string node;
  std::string op;
  Error error;
};

struct LoweredOnnx {
  // It has outputs only if there are no problems.
  std::shared_ptr<Graph> graph;
  std::vector<OnnxProblem> problems;
  // By value of the source.
  absl::flat_hash_map<const Value*, Type> types;
};

// Goes on past a node that fails, so that all are reported at once. A value that stands for the
// source's "v" is called "v:0"; see source_names.h.
LoweredOnnx LowerOnnx(const OnnxInterface& interface);

}  // namespace tf2onnx
