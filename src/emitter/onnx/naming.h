#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/name_pool.h"
#include "ir/graph.h"
#include "ir/interface.h"

namespace tf2onnx {

// Gives each output a value of its own, as ONNX names an output by naming its value.
void SeparateOutputs(Graph& model);

// The names in the written model, unique throughout it. A value that is exactly a TensorFlow
// tensor has its name ("conv/Relu:0"); everything else is named after its source node.
struct Names {
  explicit Names(const Graph& graph);

  absl::flat_hash_map<const Node*, std::string> nodes;
  // A region's capture has the name of the outer value. Copies of a large constant share a name.
  absl::flat_hash_map<const Value*, std::string> values;

 private:
  void NameNodes(const Graph& graph);
  void NameConstant(const Node& node, bool is_argument);

  NamePool node_pool_;
  NamePool value_pool_;
  absl::flat_hash_map<size_t, std::vector<const Value*>> large_constants_;
};

// The inputs, then the outputs.
std::vector<Declaration> Declarations(const Graph& graph);

}  // namespace tf2onnx
