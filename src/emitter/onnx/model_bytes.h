#pragma once

#include "emitter/onnx/skeleton.h"
#include "emitter/streamed_message.h"

namespace tf2onnx {

// An ONNX file, with the skeleton's weights inside it.
StreamedMessage ModelBytes(Skeleton& skeleton);

}  // namespace tf2onnx
