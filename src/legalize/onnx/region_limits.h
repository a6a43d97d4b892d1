#pragma once

#include "ir/graph.h"

// If, Loop and the sequence ops only hand values on, so there is nothing to respell or widen.
namespace tf2onnx {

bool HasRegionsOrLists(const Node& node);

// Fails where the opset does not allow what the node hands on.
void CheckRegionsAndLists(const Node& node, int opset);

}  // namespace tf2onnx
