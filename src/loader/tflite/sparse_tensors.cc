#include "loader/tflite/sparse_tensors.h"

#include <algorithm>
#include <cstring>

#include "ir/axes.h"

namespace tf2onnx {
namespace {

[[noreturn]] void FailSparsity() { FailInvalid("its sparse layout does not fit its shape"); }

Ints IndicesOf(tflite::SparseIndices kind, const void* table) {
  if (table == nullptr) FailSparsity();
  switch (kind) {
    case tflite::SparseIndices::Int32Vector:
      return IntsOf(static_cast<const tflite::Int32Vector*>(table)->values());
    case tflite::SparseIndices::Uint16Vector:
      return IntsOf(static_cast<const tflite::Uint16Vector*>(table)->values());
    case tflite::SparseIndices::Uint8Vector:
      return IntsOf(static_cast<const tflite::Uint8Vector*>(table)->values());
    default:
      FailSparsity();
  }
}

// One axis of the stored tensor: its size, and how far one step moves in the dense tensor.
struct SparseAxis {
  int64_t size;
  int64_t stride;
};

// The tensor's axes, counted in blocks, and then those of a block.
std::vector<SparseAxis> SparseAxes(const tflite::SparsityParameters& sparsity, const Ints& order,
                                   const Ints& shape) {
  std::vector<SparseAxis> axes(shape.size());
  for (int64_t axis = std::ssize(shape) - 1, stride = 1; axis >= 0; stride *= shape[axis--])
    axes[axis] = {shape[axis], stride};
  const Ints levels = Inverse(order);
  for (const int64_t divided : IntsOf(sparsity.block_map())) {
    const int64_t size = sparsity.dim_metadata()->Get(levels[axes.size()])->dense_size();
    if (divided < 0 || divided >= std::ssize(shape) || size < 1 || axes[divided].size % size != 0)
      FailSparsity();
    axes.push_back({size, axes[divided].stride});
    axes[divided] = {axes[divided].size / size, axes[divided].stride * size};
  }
  return axes;
}

// Each start is followed by the entries of its segment.
Ints CompressedLevel(const Ints& starts, const tflite::DimensionMetadata& level,
                     const SparseAxis& axis) {
  const Ints segments = IndicesOf(level.array_segments_type(), level.array_segments());
  const Ints indices = IndicesOf(level.array_indices_type(), level.array_indices());
  if (segments.size() != starts.size() + 1 || segments.front() != 0 ||
      !std::ranges::is_sorted(segments) || segments.back() != std::ssize(indices))
    FailSparsity();
  Ints positions;
  for (size_t row = 0; row < starts.size(); ++row) {
    if (segments[row + 1] - segments[row] > axis.size) FailSparsity();
    for (int64_t i = segments[row]; i < segments[row + 1]; ++i) {
      if (indices[i] < 0 || indices[i] >= axis.size) FailSparsity();
      positions.push_back(starts[row] + indices[i] * axis.stride);
    }
  }
  return positions;
}

Ints DenseLevel(const Ints& starts, const SparseAxis& axis, int64_t most) {
  if (std::ssize(starts) > most / axis.size) FailSparsity();
  Ints positions;
  for (const int64_t start : starts) {
    for (int64_t i = 0; i < axis.size; ++i) positions.push_back(start + i * axis.stride);
  }
  return positions;
}

}  // namespace

Ints StoredPositions(const tflite::SparsityParameters& sparsity, const Ints& shape, int64_t most) {
  const Ints order = IntsOf(sparsity.traversal_order());
  if (std::ssize(order) != std::ssize(shape) + CountOf(sparsity.block_map()) ||
      std::ssize(order) != CountOf(sparsity.dim_metadata()) || order.size() > 2 * shape.size() ||
      !IsPermutation(order))
    FailSparsity();
  const std::vector<SparseAxis> axes = SparseAxes(sparsity, order, shape);
  Ints positions = {0};
  for (size_t i = 0; i < order.size(); ++i) {
    const tflite::DimensionMetadata& level = *sparsity.dim_metadata()->Get(i);
    positions = level.format() == tflite::DimensionType::DENSE
                    ? DenseLevel(positions, axes[order[i]], most)
                    : CompressedLevel(positions, level, axes[order[i]]);
  }
  return positions;
}

Tensor Densified(const Tensor& stored, Ints positions, const Ints& shape) {
  const int64_t width = SizeOf(stored.dtype());
  const int64_t total = ElementCount(shape) * width;
  return Tensor::Computed(
      stored.dtype(), shape, {stored}, [=, places = std::move(positions)](char* out) {
        const Bytes values = stored.Read();
        std::memset(out, 0, total);
        for (int64_t i = 0; i < std::ssize(places); ++i)
          std::memcpy(out + places[i] * width, values.data() + i * width, width);
      });
}

}  // namespace tf2onnx
