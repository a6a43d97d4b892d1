#pragma once

#include <map>
#include <string>

#include "ir/graph.h"

namespace tf2onnx {

struct WrittenModel {
  int64_t node_count = 0;
  int64_t byte_count = 0;
};

// Checks a legalized graph with libonnx and writes it atomically. Weights are computed and written
// one at a time, so they are never all in memory.
WrittenModel WriteModel(Graph& graph, int opset, const std::map<std::string, int>& other_opsets,
                        const std::string& path);

}  // namespace tf2onnx
