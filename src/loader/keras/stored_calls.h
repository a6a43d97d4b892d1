#pragma once

#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "loader/keras/layer_tree.h"

// The graph of a Functional model, from either generation's way of writing it.
namespace tf2onnx {

// An output of one call of a layer. The layer is counted among the model's, and all count from 0.
struct CallOutput {
  int64_t layer = 0;
  int64_t call = 0;
  int64_t output = 0;
  // What Keras 3 says of it.
  Type stated;
};

struct StoredCall {
  // As in a CallRecord, where an input is one of `operands`.
  KerasJson args = KerasJson::array();
  KerasJson kwargs = KerasJson::object();
  std::vector<std::variant<CallOutput, Tensor>> operands;
  // One more than the last output that the model reads.
  int64_t output_count = 1;
};

struct StoredGraph {
  // For each layer; an InputLayer has one, without operands.
  std::vector<std::vector<StoredCall>> calls;
  std::vector<CallOutput> inputs;
  std::vector<CallOutput> outputs;
  // The calls that the outputs need, in the order that Keras runs them.
  std::vector<CallOutput> order;
};

StoredGraph ReadStoredGraph(const Layer& model, const KerasVersion& version);

}  // namespace tf2onnx
