#pragma once

#include "ir/tensor.h"

namespace tf2onnx {

// A float32 tensor, rounded to float16 when it is read.
Tensor Halved(const Tensor& tensor);

}  // namespace tf2onnx
