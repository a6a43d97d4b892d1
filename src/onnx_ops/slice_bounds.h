#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"

namespace tf2onnx {

inline constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();
inline constexpr int64_t kToTheStart = std::numeric_limits<int64_t>::min();

struct AxisSlice {
  int64_t axis;
  int64_t begin;
  int64_t end;
  int64_t step;
};

// The arguments of a Slice node, if they are all constant.
std::optional<std::vector<AxisSlice>> ConstantSlices(const Node& slice);

struct SliceRange {
  int64_t first;
  int64_t count;
};

// What ONNX's Slice takes from an axis of this size.
SliceRange Resolve(const AxisSlice& slice, int64_t size);

}  // namespace tf2onnx
