#pragma once

#include "ir/problem.h"
#include "legalize/target_options.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

// The optimizer's passes that suit the runtime, and those that make convolutions channels-last.
std::vector<Pass> PassesFor(Runtime target, const TargetOptions& options);

// Spells the graph in the runtime's ops. It can be written if there are no problems.
Problems Retarget(Graph& graph, Runtime target, const TargetOptions& options);

}  // namespace tf2onnx
