#pragma once

#include "onnx/onnx_pb.h"

namespace tf2onnx {

// Runs libonnx's inference, which throws where types or shapes contradict each other. It changes
// the model.
void InferStrictly(onnx::ModelProto& model);

}  // namespace tf2onnx
