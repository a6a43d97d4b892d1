#pragma once

#include "ir/tensor.h"
#include "tf_tensor.pb.h"

namespace tf2onnx {

// Writes a single number, which TensorFlow repeats to fill the tensor.
void WriteRepeatedValue(const Tensor& element, tf::TensorProto& proto);

}  // namespace tf2onnx
