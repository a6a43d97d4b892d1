#pragma once

#include "ir/tensor.h"
#include "tf_tensor.pb.h"

namespace tf2onnx {

// Lists one number, with which TensorFlow fills a tensor of any size.
void WriteRepeatedValue(const Tensor& element, tf::TensorProto& proto);

}  // namespace tf2onnx
