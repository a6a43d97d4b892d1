#pragma once

#include "ir/problem.h"
#include "legalize/target_options.h"

namespace tf2onnx {

// Turns the canonical graph into one that is valid at the opset, and that the target computes
// rightly. After that the builder's rules no longer apply to it. The problems are the nodes that
// the opset has no way to say, or that the target could not run.
Problems LegalizeForOnnx(Graph& graph, const TargetOptions& options);

}  // namespace tf2onnx
