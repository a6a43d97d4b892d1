#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// As tf.nn.batch_normalization. `offset` and `scale` may be null.
Value* Standardized(const LayerCall& call, Value* x, const Values& moments, Value* offset,
                    Value* scale, double epsilon);

}  // namespace tf2onnx::functions
