#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace tf2onnx {

struct CpuOperator {
  const Node* node;
  // As TFLite spells it, such as "GATHER".
  std::string_view op;
  std::string reason;
};

// What LiteRT's GPU delegate would make of a graph that is legalized for TFLite.
struct GpuVerdict {
  explicit GpuVerdict(const Graph& graph);

  // With those in branches and loops.
  int64_t operator_count = 0;
  std::vector<CpuOperator> on_cpu;
  // Whether one of these reads a size that the sizes of the inputs settle.
  bool reads_input_sizes = false;
};

}  // namespace tf2onnx
