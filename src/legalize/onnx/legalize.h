#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "ir/graph.h"

namespace tf2onnx {

// An ONNX node that the target opset has no way to say, or that ONNX Runtime could not run.
struct Obstacle {
  std::string source_node;
  std::string reason;
};

// Turns the canonical graph into one that is valid at `opset`, in three steps: decompose.h,
// respell.h and widen.h. After that the builder's rules no longer apply to it.
std::vector<Obstacle> Legalize(Graph& graph, int opset, const Log& log, bool allow_float32 = false);

}  // namespace tf2onnx
