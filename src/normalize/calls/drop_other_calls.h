#pragma once

#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

// A TensorFlow 2 SavedModel also calls its other signatures and its functions for saving and
// restoring, which together take longer to inline than the signature itself. This erases them if
// the signature needs nothing from them, and starts verifying the variables that it does need.
void DropOtherCalls(TensorFlowModel& model, const Signature& signature);

}  // namespace tf2onnx
