#pragma once

#include "emitter/emitter.h"

namespace tf2onnx {

extern const Emitter kSavedModelEmitter;
extern const Emitter kGraphDefEmitter;

}  // namespace tf2onnx
