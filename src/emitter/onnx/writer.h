#pragma once

#include "emitter/emitter.h"

namespace tf2onnx {

// Checks the model with libonnx before it writes it. Weights are computed and written one at a
// time, so they are never all in memory.
extern const Emitter kOnnxEmitter;

}  // namespace tf2onnx
