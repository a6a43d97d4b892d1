#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace tf2onnx {

struct Pass {
  std::string_view name;
  // Rewrites one graph, not its regions, and returns whether it changed anything.
  std::function<bool(Graph&)> run;
  // Whether --no-optimize leaves it out.
  bool is_optional = true;
};

// Is told the name of each step that changed the graph.
using StageObserver = std::function<void(std::string_view)>;

// Runs each pass on the graph and on all its regions, and verifies the graph after a change.
void RunPasses(Graph& graph, const std::vector<Pass>& passes, bool optimize,
               const StageObserver& changed_by);

}  // namespace tf2onnx
