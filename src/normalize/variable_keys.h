#pragma once

#include "base/log.h"
#include "loader/source_model.h"

namespace tf2onnx {

// Where the checkpoint holds each variable of a model whose calls are inlined. The object graph
// decides first, then the Saver's restore ops. A variable's own name serves only where the model
// names no Saver, since Savers rename. One that is left out has no stored value.
VariableKeys BindVariables(SourceModel& model, const Log& log);

// A variable's own type, also for a resource variable.
Type VariableType(const Node& variable);

// The variable that a tensor is a handle, a reference or a plain read of; else null.
Node* VariableBehind(const Value* value);

}  // namespace tf2onnx
