#pragma once

#include "base/log.h"
#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

// Finds each variable's key in the checkpoint; calls must be inlined already. The object graph is
// asked first, then the Saver's restore ops. A Saver may rename keys, so a variable's own name is
// used only if the model names no Saver. A variable that is missing here has no stored value.
VariableKeys BindVariables(TensorFlowModel& model, const Log& log);

// If a restore op produces this tensor, the checkpoint entry that it reads.
std::optional<StoredAs> RestoredFrom(const Value* value);

// The nodes with this name, and all that they need. An inlined call leaves several of one name.
std::vector<Node*> NodesRunBy(Graph& graph, const std::string& name);

}  // namespace tf2onnx
