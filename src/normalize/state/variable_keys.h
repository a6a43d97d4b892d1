#pragma once

#include "base/log.h"
#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

// Where the checkpoint holds each variable of a model whose calls are inlined. The object graph
// decides first, then the Saver's restore ops. A variable's own name serves only where the model
// names no Saver, since Savers rename. One that is left out has no stored value.
VariableKeys BindVariables(TensorFlowModel& model, const Log& log);

// The checkpoint entry that a restore op gives as this tensor, if it does.
std::optional<StoredAs> RestoredFrom(const Value* value);

// All that runs for the op of this name. An inlined call leaves several nodes of its name.
std::vector<Node*> NodesRunBy(Graph& graph, const std::string& name);

}  // namespace tf2onnx
