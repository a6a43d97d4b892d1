#pragma once

#include <map>
#include <string>

#include "ir/graph.h"

namespace tf2onnx {

struct WriteRequest {
  std::string path;
  int opset = 0;
  // The versions of domains other than ONNX's own.
  std::map<std::string, int> other_opsets;
  // Otherwise the weights get a file of their own only where the model would be too large.
  bool external_data = false;
};

struct WrittenModel {
  int64_t node_count = 0;
  // With the data file.
  int64_t byte_count = 0;
  // Empty where the model holds its weights.
  std::string data_path;
};

// Checks a legalized graph with libonnx and writes it atomically. Weights are computed and written
// one at a time, so they are never all in memory.
WrittenModel WriteModel(Graph& graph, const WriteRequest& request);

}  // namespace tf2onnx
