#pragma once

#include <functional>
#include <string_view>

#include "base/log.h"
#include "ir/graph.h"

namespace tf2onnx {

// Runs the passes in their order, and verifies the graph after each that changed it.
// `changed_by` is then told the pass's name.
void Optimize(Graph& graph, int opset, const Log& log,
              const std::function<void(std::string_view)>& changed_by);

}  // namespace tf2onnx
