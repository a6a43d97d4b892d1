#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tf_ops/target_ops.h"

namespace tf2onnx {

struct TargetObstacle {
  std::string source_node;
  Error error;
};

// Optimizes a graph that reverse/ has built, with convolutions channels-last, and spells it in the
// target's ops. The graph can be written if nothing stands in the way. `changed_by` is told the
// name of each pass that changed it.
std::vector<TargetObstacle> Retarget(Graph& graph, Runtime target, bool optimize,
                                     const std::function<void(std::string_view)>& changed_by);

// With the regions of emitted nodes, at any depth. A region comes before the graph around it.
std::vector<Graph*> GraphsIn(Graph& graph);

}  // namespace tf2onnx
