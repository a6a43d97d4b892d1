#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"
#include "legalize/tflite/grids.h"

namespace tf2onnx {

// What was seen of a float tensor.
struct SeenRange {
  // With 0, which must have a level.
  double width() const { return std::max(high, 0.0) - std::min(low, 0.0); }
  SeenRange With(const SeenRange& other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }

  double low = 0;
  double high = 0;
  // It holds infinity or NaN, or values so huge that its others would be rounded to 0.
  bool is_wide = false;
  // If set, the lowest and the highest value without the rarest outliers, which may then saturate.
  std::optional<std::pair<double, double>> bulk;
};

// A tensor shares the levels of a range at most this many times its own, which costs it 3 bits.
inline constexpr double kMostSharedWidening = 8;

using SeenRanges = absl::flat_hash_map<const Value*, SeenRange>;

inline Grid GridFor(const SeenRange& range) {
  if (range.width() == 0) return {};
  const double step = range.width() / UINT8_MAX;
  return {static_cast<float>(step), INT8_MIN + std::llround(-std::min(range.low, 0.0) / step)};
}

}  // namespace tf2onnx
