#pragma once

#include "ir/traversal.h"

namespace tf2onnx {

// On a CPU, ONNX Runtime computes float16 in float32 and does not round between ops. A comparison,
// a Floor or a cast to integers can tell. Gives those nodes and the arithmetic above them, which
// must run between Casts of our own, and makes the runtime round what they read.
NodeSet RoundWhereItShows(Graph& graph);

}  // namespace tf2onnx
