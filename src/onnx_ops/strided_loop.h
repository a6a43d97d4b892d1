#pragma once

#include <array>

#include "ir/type.h"

namespace tf2onnx {

// The distance, in elements, between neighbours along each axis of a row-major tensor.
inline Ints RowMajorStrides(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (int64_t i = std::ssize(shape) - 2; i >= 0; --i) strides[i] = strides[i + 1] * shape[i + 1];
  return strides;
}

// The strides that read a tensor of `shape` as if it were broadcast to `rank` dimensions.
inline Ints BroadcastStrides(const Ints& shape, size_t rank) {
  Ints strides = RowMajorStrides(shape);
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) strides[i] = 0;
  }
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

// Steps through N tensors together. Axes that are contiguous in all of them are merged, so the
// innermost run is as long as it can be.
template <size_t N>
class StridedLoop {
 public:
  using Offsets = std::array<int64_t, N>;
  struct Axis {
    int64_t size;
    Offsets strides;
  };

  StridedLoop(const Ints& shape, const std::array<Ints, N>& strides) {
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == 1) continue;
      Axis axis{shape[i], {}};
      bool merges = !axes.empty();
      for (size_t k = 0; k < N; ++k) {
        axis.strides[k] = strides[k][i];
        merges = merges && axes.back().strides[k] == strides[k][i] * shape[i];
      }
      if (merges) {
        axes.back() = {axes.back().size * axis.size, axis.strides};
      } else {
        axes.push_back(axis);
      }
    }
    if (axes.empty()) axes.push_back({1, {}});
  }

  const Axis& inner() const { return axes.back(); }

  // Calls `run` with the offsets at which each run along inner() starts.
  template <typename Run>
  void ForEachRun(const Run& run) const {
    for (const Axis& axis : axes) {
      if (axis.size == 0) return;
    }
    Ints position(axes.size(), 0);
    Offsets offsets{};
    for (int64_t level = 0; level >= 0;) {
      run(offsets);
      for (level = std::ssize(axes) - 2; level >= 0; --level) {
        const Axis& axis = axes[level];
        const int64_t move = ++position[level] < axis.size ? 1 : 1 - axis.size;
        for (size_t k = 0; k < N; ++k) offsets[k] += move * axis.strides[k];
        if (position[level] < axis.size) break;
        position[level] = 0;
      }
    }
  }

  std::vector<Axis> axes;
};

// Copies each element of `shape` from one arrangement to another. Strides count elements.
void CopyStrided(DType dtype, const Ints& shape, const char* from, const Ints& from_strides,
                 char* to, const Ints& to_strides);

}  // namespace tf2onnx
