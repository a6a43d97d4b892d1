#pragma once

#include <functional>

#include "handlers/node_context.h"

namespace tf2onnx {

using AxisHandler = std::function<Values(Builder&, int64_t axis)>;

// Calls `build` with the axis of `x` that the node's input `axis_input` names. ONNX needs constant
// axes, so a run-time axis gets an If branch for each value that fits the shapes.
Values BuildAlongAxis(NodeContext& node, int64_t axis_input, const Value* x,
                      const AxisHandler& build, int64_t added_axes = 0);

}  // namespace tf2onnx
