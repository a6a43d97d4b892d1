#pragma once

#include <vector>

#include "ir/tensor.h"
#include "onnx_ops/slice_bounds.h"

// Rearranges the elements of constants. Large results are computed lazily; see Tensor::Computed.
// The arguments must be valid, and the elements can't be strings.
namespace tf2onnx {

// The same bytes as another type and shape.
Tensor Reinterpreted(const Tensor& x, DType dtype, const Ints& shape);
Tensor Transposed(const Tensor& x, const Ints& perm);
Tensor Expanded(const Tensor& x, const Ints& shape);
Tensor Tiled(const Tensor& x, const Ints& repeats);
Tensor Sliced(const Tensor& x, const std::vector<AxisSlice>& slices);
Tensor Gathered(const Tensor& x, const Ints& indices, const Ints& indices_shape, int64_t axis);
Tensor Concatenated(const std::vector<Tensor>& parts, int64_t axis);

struct Placement {
  Tensor part;
  Ints corner;
};
// The parts, written in their order; together they must cover the shape.
Tensor Assembled(const Ints& shape, std::vector<Placement> placements);

}  // namespace tf2onnx
