#pragma once

#include <cstdint>

#include "ir/type.h"

// A shuffle reads an axis of `rows * columns` elements as a matrix, and transposes that.
namespace tf2onnx {

inline constexpr int64_t kMostShuffledChannels = 1 << 14;

// The indices of the Gather that does so.
inline Ints ShuffledPlaces(int64_t rows, int64_t columns) {
  Ints places;
  for (int64_t i = 0; i < rows * columns; ++i) places.push_back(i % rows * columns + i / rows);
  return places;
}

}  // namespace tf2onnx
