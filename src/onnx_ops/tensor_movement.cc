#include "onnx_ops/tensor_movement.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ir/axes.h"
#include "onnx_ops/strided_loop.h"

namespace tf2onnx {
namespace {

// The tensor whose element at each index lies at `first + index . strides` in `x`.
Tensor Strided(const Tensor& x, const Ints& shape, const Ints& strides, int64_t first = 0) {
  if (const Tensor* element = x.splat_element()) return Tensor::Splat(*element, shape);
  return Tensor::Computed(x.dtype(), shape, {x}, [=](char* out) {
    CopyStrided(x.dtype(), shape, x.Read().data() + first * SizeOf(x.dtype()), strides, out,
                RowMajorStrides(shape));
  });
}

void Place(const Placement& placement, const Ints& whole_shape, char* out) {
  const Tensor& part = placement.part;
  const Ints strides = RowMajorStrides(whole_shape);
  const int64_t first =
      std::inner_product(strides.begin(), strides.end(), placement.corner.begin(), int64_t{0});
  CopyStrided(part.dtype(), part.shape(), part.Read().data(), RowMajorStrides(part.shape()),
              out + first * SizeOf(part.dtype()), strides);
}

}  // namespace

Tensor Assembled(const Ints& shape, std::vector<Placement> placements) {
  std::vector<Tensor> parts;
  parts.reserve(placements.size());
  for (const Placement& placement : placements) parts.push_back(placement.part);
  return Tensor::Computed(parts[0].dtype(), shape, parts,
                          [shape, placements = std::move(placements)](char* out) {
                            for (const Placement& each : placements) Place(each, shape, out);
                          });
}

Tensor Reinterpreted(const Tensor& x, DType dtype, const Ints& shape) {
  return Tensor::Computed(dtype, shape, {x},
                          [x](char* out) { std::ranges::copy(x.Read().view(), out); });
}

Tensor Transposed(const Tensor& x, const Ints& perm) {
  const Ints shape = Pick(x.shape(), perm);
  if (KeepsElementOrder(ToDims(x.shape()), perm)) return x.Reshaped(shape);
  return Strided(x, shape, Pick(RowMajorStrides(x.shape()), perm));
}

Tensor Expanded(const Tensor& x, const Ints& shape) {
  if (x.size() == ElementCount(shape)) return x.Reshaped(shape);
  return Strided(x, shape, BroadcastStrides(x.shape(), shape.size()));
}

Tensor Tiled(const Tensor& x, const Ints& repeats) {
  Ints spread;
  Ints repeated;
  Ints shape;
  for (int64_t i = 0; i < x.rank(); ++i) {
    spread.insert(spread.end(), {1, x.shape()[i]});
    repeated.insert(repeated.end(), {repeats[i], x.shape()[i]});
    shape.push_back(repeats[i] * x.shape()[i]);
  }
  return Expanded(x.Reshaped(spread), repeated).Reshaped(shape);
}

Tensor Sliced(const Tensor& x, const std::vector<AxisSlice>& slices) {
  Ints shape = x.shape();
  Ints strides = RowMajorStrides(shape);
  int64_t first = 0;
  for (const AxisSlice& slice : slices) {
    const int64_t axis = NormalizeAxis(slice.axis, x.rank());
    const SliceRange range = Resolve(slice, shape[axis]);
    first += range.first * strides[axis];
    shape[axis] = range.count;
    if (range.count > 1) strides[axis] *= slice.step;
  }
  return Strided(x, shape, strides, first);
}

Tensor Gathered(const Tensor& x, const Ints& indices, const Ints& indices_shape, int64_t axis) {
  Ints shape(x.shape().begin(), x.shape().begin() + axis);
  const int64_t outer = ElementCount(shape);
  shape.insert(shape.end(), indices_shape.begin(), indices_shape.end());
  shape.insert(shape.end(), x.shape().begin() + axis + 1, x.shape().end());
  return Tensor::Computed(x.dtype(), shape, {x}, [=](char* out) {
    const Bytes bytes = x.Read();
    const int64_t size = x.shape()[axis];
    const int64_t row = RowMajorStrides(x.shape())[axis] * SizeOf(x.dtype());
    for (int64_t i = 0; i < outer; ++i) {
      for (const int64_t index : indices) {
        std::memcpy(out, bytes.data() + (i * size + (index < 0 ? index + size : index)) * row, row);
        out += row;
      }
    }
  });
}

Tensor Concatenated(const std::vector<Tensor>& parts, int64_t axis) {
  std::vector<Placement> placements;
  Ints corner(parts[0].rank(), 0);
  for (const Tensor& part : parts) {
    placements.push_back({part, corner});
    corner[axis] += part.shape()[axis];
  }
  Ints shape = parts[0].shape();
  shape[axis] = corner[axis];
  return Assembled(shape, std::move(placements));
}

}  // namespace tf2onnx
