#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Moves Transposes through the ops that can run in any layout, until as few as possible remain.
bool OptimizeLayout(Graph& graph);

// Folds the Transpose in front of a flattening and a dense layer into that layer's weights.
bool FoldTransposeIntoDense(Graph& graph);

}  // namespace tf2onnx
