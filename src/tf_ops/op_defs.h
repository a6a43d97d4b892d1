#pragma once

#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "ir/attribute.h"
#include "ir/graph.h"
#include "tf_graph.pb.h"

namespace tf2onnx {

// The signatures of ops: TensorFlow's own from op_defs.txt, then those that a model file brings.
class OpDefs {
 public:
  // TensorFlow's own definition wins over this one.
  void AddFallback(const tf::OpDef& op_def) { fallbacks_[op_def.name()] = op_def; }
  // Null for an op that nobody declares.
  const tf::OpDef* Find(const std::string& op);

 private:
  absl::node_hash_map<std::string, tf::OpDef> parsed_;
  absl::node_hash_map<std::string, tf::OpDef> fallbacks_;
};

// Fails unless the node's inputs are as many as the op takes, and of its types.
void CheckInputs(const Node& node, const tf::OpDef& signature);

// The element types of the tensors that one argument of an op stands for; a list has several.
std::vector<DType> ArgumentTypes(const tf::OpDef::ArgDef& argument, const Attributes& attributes);

}  // namespace tf2onnx
