#pragma once

#include <string>
#include <vector>

#include "ir/traversal.h"

namespace tf2onnx {

// For --keep-float. An item is the name of a node, or else a pattern. A loop or a branch is kept
// with all in it.
NodeSet NodesToKeep(Graph& graph, const std::vector<std::string>& items);

}  // namespace tf2onnx
