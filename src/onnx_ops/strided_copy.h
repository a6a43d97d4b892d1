#pragma once

#include "ir/type.h"

namespace tf2onnx {

// Copies each element of `shape` from one arrangement to another. Strides count elements.
void CopyStrided(DType dtype, const Ints& shape, const char* from, const Ints& from_strides,
                 char* to, const Ints& to_strides);

}  // namespace tf2onnx
