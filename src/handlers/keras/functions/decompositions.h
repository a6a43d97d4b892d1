#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// Of a batch of matrices, in falling order.
Value* SingularValues(const LayerCall& call, Value* x);

}  // namespace tf2onnx::functions
