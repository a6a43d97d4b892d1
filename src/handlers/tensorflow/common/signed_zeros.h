#pragma once

#include "handlers/node_context.h"

namespace tf2onnx {

// Whether the node's float result soon reaches an op that tells -0 from 0, such as a division.
// Keeping the sign of zero takes extra nodes, so handlers do it only then.
bool SignOfZeroMatters(const NodeContext& node);

}  // namespace tf2onnx
