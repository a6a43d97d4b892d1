#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tf2onnx/common.h"

namespace tf2onnx {

struct FreezeOptions {
  Source source;
  // Empty: the model's name with ".frozen.pb", in the current folder.
  std::string output;
  MessageHandler on_message;
  ProgressHandler on_progress;
};

struct FrozenGraph {
  // Named as in the written graph.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  int64_t node_count = 0;
  std::string path;
  int64_t byte_count = 0;
  // As in a Conversion.
  std::vector<State> state;
  std::string state_path;
};

// Writes a GraphDef with the weights inside, and only the nodes that the outputs need. It may
// contain ops that Convert does not support. On failure nothing is written.
absl::StatusOr<FrozenGraph> Freeze(const FreezeOptions& options);

}  // namespace tf2onnx
