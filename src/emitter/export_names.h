#pragma once

#include <string>

#include "emitter/emitter.h"
#include "ir/graph.h"
#include "onnx_ops/source_names.h"

// How an exported model tells what it came from.
namespace tf2onnx {

// The value of the ONNX model that this one stands for, if any.
std::optional<SourceTensor> OnnxValueOf(const Value& value);

// "v", or "v/perm_0_2_3_1" for that value with its axes in this order; empty for none.
std::string OnnxLabelOf(const Value& value);

// A tensor of an exported model.
struct ExportedValue {
  std::string name;
  std::string source_node;
  SourceTensor source;
};

struct ExportedModel {
  // The tensors, which in TensorFlow may be spelled otherwise than the signature's keys.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  // Of a SavedModel's signature.
  std::vector<std::string> input_keys;
  std::vector<ExportedValue> values;
  int64_t node_count = 0;
  int64_t byte_count = 0;

  // With the ports under the names that the source gives them.
  Written Describe(const Graph& graph, const Interface& interface) const;
  void Note(const std::string& name, const Value& value);
};

}  // namespace tf2onnx
