#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx {

// The bin of each string or integer, as int64. It reads the layer's `salt`.
Value* HashedToBins(LayerCall& call, Value* x, int64_t bins);

}  // namespace tf2onnx
