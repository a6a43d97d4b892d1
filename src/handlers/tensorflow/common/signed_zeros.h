#pragma once

#include "handlers/node_context.h"

namespace tf2onnx {

// Whether the node gives floats that soon reach an op which tells -0 from 0, as a divisor does.
// Keeping that sign takes more nodes, so a handler does it only then.
bool SignOfZeroMatters(const NodeContext& node);

}  // namespace tf2onnx
