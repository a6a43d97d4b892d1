#pragma once

#include "loader/tensorflow/tensorflow_model.h"

namespace tf2onnx {

// Reads the elements, unless a repeated value makes them many.
void ReadElements(const Tensor& tensor);

// Nothing happens for a key that is not there.
void ReadStoredTensor(Checkpoint& checkpoint, const StoredAs& stored);

// Does what loading leaves until it is needed: imports functions, and reads constants and
// variables.
void UseEverything(TensorFlowModel& model);

}  // namespace tf2onnx
