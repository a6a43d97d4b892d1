#pragma once

#include "emitter/emitter.h"

namespace tf2onnx {

extern const Emitter kTfliteEmitter;

}  // namespace tf2onnx
