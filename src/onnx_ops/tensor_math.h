#pragma once

#include <optional>
#include <string_view>

#include "ir/tensor.h"

// Arithmetic on constants, as the ONNX op of that name does it. Large results are computed lazily;
// see Tensor::Computed. There is no result for an op or type that we don't compute, or if running
// the op would fail.
namespace tf2onnx {

Tensor Converted(const Tensor& x, DType dtype);
std::optional<Tensor> ComputeUnary(std::string_view op, const Tensor& x);
// `result` has the broadcast shape. "FMod" is Mod with fmod=1.
std::optional<Tensor> ComputeBinary(std::string_view op, const Tensor& a, const Tensor& b,
                                    const Type& result);
Tensor Selected(const Tensor& condition, const Tensor& a, const Tensor& b, const Ints& shape);
// Keeps the reduced axes, with size 1.
std::optional<Tensor> ComputeReduction(std::string_view op, const Tensor& x, const Ints& axes);

}  // namespace tf2onnx
