#pragma once

#include <optional>

#include "ir/tensor.h"

// Levels of less than a byte. The first element is in the lowest bits. Large results are computed
// lazily; see Tensor::Computed.
namespace tf2onnx {

// `dtype` is int8 or uint8.
Tensor Unpacked(const Tensor& packed, int bits, DType dtype, const Ints& shape);
// Turns int4 into int8 and uint4 into uint8, and leaves other types as they are.
Tensor Unpacked(const Tensor& levels);

// Nothing unless the levels have 8 bits, and all fit 4. This reads them.
std::optional<Tensor> InFourBits(const Tensor& levels);

}  // namespace tf2onnx
