#pragma once

#include "base/log.h"
#include "ir/graph.h"

namespace tf2onnx {

// Moves Transposes through the ops that can run in any layout, until as few as possible remain.
bool OptimizeLayout(Graph& graph);

// The same for an export, where a tie goes to channels-last. The first moves only the Transposes
// that bring the channels of images and volumes there.
bool OptimizeImageLayout(Graph& graph);
bool OptimizeExportLayout(Graph& graph);

// Folds the Transpose of dense(flatten(transpose(x))) into the dense layer's weights.
bool FoldTransposeIntoDense(Graph& graph, const Log& log);

}  // namespace tf2onnx
