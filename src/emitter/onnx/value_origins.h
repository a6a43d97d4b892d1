#pragma once

#include <vector>

#include "ir/interface.h"
#include "tf2onnx/verify.h"

namespace tf2onnx {

// For each value of a graph that has been written, those in its loops and branches included.
std::vector<ValueOrigin> ValueOrigins(const Graph& graph, const Interface& interface);

}  // namespace tf2onnx
