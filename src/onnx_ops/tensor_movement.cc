#include "onnx_ops/tensor_movement.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ir/axes.h"
#include "onnx_ops/strided_loop.h"

namespace tf2onnx {
namespace {

using CopyLoop = StridedLoop<2>;
constexpr size_t kFrom = 0;
constexpr size_t kTo = 1;

// A transposition reads across cache lines. Going tile by tile uses all of each line it touches.
template <int64_t kWidth>
void CopyTile(const char* from, char* to, int64_t rows, int64_t to_row_stride, int64_t columns,
              int64_t from_column_stride) {
  constexpr int64_t kTile = 16;
  for (int64_t first_row = 0; first_row < rows; first_row += kTile) {
    for (int64_t first_column = 0; first_column < columns; first_column += kTile) {
      for (int64_t row = first_row; row < std::min(first_row + kTile, rows); ++row) {
        for (int64_t column = first_column; column < std::min(first_column + kTile, columns);
             ++column) {
          std::memcpy(to + (row * to_row_stride + column) * kWidth,
                      from + (row + column * from_column_stride) * kWidth, kWidth);
        }
      }
    }
  }
}

template <int64_t kWidth>
void CopyElements(CopyLoop loop, const char* from, char* to) {
  const CopyLoop::Axis inner = loop.inner();
  const auto dense = std::ranges::find_if(
      loop.axes, [](const CopyLoop::Axis& axis) { return axis.strides[kFrom] == 1; });
  if (inner.strides[kFrom] > 1 && inner.strides[kTo] == 1 && dense != loop.axes.end()) {
    const CopyLoop::Axis rows = *dense;
    loop.axes.erase(dense);
    loop.ForEachRun([&](const CopyLoop::Offsets& at) {
      CopyTile<kWidth>(from + at[kFrom] * kWidth, to + at[kTo] * kWidth, rows.size,
                       rows.strides[kTo], inner.size, inner.strides[kFrom]);
    });
    return;
  }
  const bool contiguous = inner.strides[kFrom] == 1 && inner.strides[kTo] == 1;
  loop.ForEachRun([&](const CopyLoop::Offsets& at) {
    if (contiguous) {
      std::memcpy(to + at[kTo] * kWidth, from + at[kFrom] * kWidth, inner.size * kWidth);
      return;
    }
    for (int64_t i = 0; i < inner.size; ++i) {
      std::memcpy(to + (at[kTo] + i * inner.strides[kTo]) * kWidth,
                  from + (at[kFrom] + i * inner.strides[kFrom]) * kWidth, kWidth);
    }
  });
}

void Copy(const CopyLoop& loop, DType dtype, const char* from, char* to) {
  // clang-format off
  switch (SizeOf(dtype)) {
    case 1: return CopyElements<1>(loop, from, to);
    case 2: return CopyElements<2>(loop, from, to);
    case 4: return CopyElements<4>(loop, from, to);
    case 8: return CopyElements<8>(loop, from, to);
    default: FailUnsupported("rearranging ", NameOf(dtype), " values is not supported");
  }
  // clang-format on
}

// The tensor whose element at each index lies at `first + index . strides` in `x`.
Tensor Strided(const Tensor& x, const Ints& shape, const Ints& strides, int64_t first = 0) {
  if (const Tensor* element = x.splat_element()) return Tensor::Splat(*element, shape);
  return Tensor::Computed(x.dtype(), shape, {x}, [=](char* out) {
    Copy(CopyLoop(shape, {strides, RowMajorStrides(shape)}), x.dtype(),
         x.Read().data() + first * SizeOf(x.dtype()), out);
  });
}

void Place(const Placement& placement, const Ints& whole_shape, char* out) {
  const Tensor& part = placement.part;
  const Ints strides = RowMajorStrides(whole_shape);
  const int64_t first =
      std::inner_product(strides.begin(), strides.end(), placement.corner.begin(), int64_t{0});
  Copy(CopyLoop(part.shape(), {RowMajorStrides(part.shape()), strides}), part.dtype(),
       part.Read().data(), out + first * SizeOf(part.dtype()));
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
