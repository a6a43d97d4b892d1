#pragma once

#include "base/log.h"
#include "ir/graph.h"

namespace tf2onnx {

// ONNX Runtime computes constants as it loads a model, also in a branch that is never taken, and
// refuses the model if that fails. A node whose constant argument is out of range therefore gets
// one that is known only at run time, so that it fails when it runs, as it does in TensorFlow.
void PostponeCertainFailures(Graph& model, const Log& log);

}  // namespace tf2onnx
