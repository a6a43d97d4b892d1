#include "onnx_ops/slice_bounds.h"

#include <algorithm>

#include "ir/match.h"

namespace tf2onnx {

std::optional<std::vector<AxisSlice>> ConstantSlices(const Node& slice) {
  const auto begins = ConstantInts(slice.input(1));
  const auto ends = ConstantInts(slice.input(2));
  const auto axes = ConstantInts(slice.optional_input(3));
  if (!begins || !ends || !axes) return std::nullopt;
  const Value* given_steps = slice.optional_input(4);
  const auto steps = given_steps != nullptr ? ConstantInts(given_steps) : Ints(axes->size(), 1);
  if (!steps) return std::nullopt;
  if (begins->size() != axes->size() || ends->size() != axes->size() ||
      steps->size() != axes->size()) {
    FailInvalid("the bounds of a slice differ in length");
  }
  std::vector<AxisSlice> slices;
  for (size_t i = 0; i < axes->size(); ++i) {
    if ((*steps)[i] == 0) FailInvalid("a slice has a stride of 0");
    slices.push_back({(*axes)[i], (*begins)[i], (*ends)[i], (*steps)[i]});
  }
  return slices;
}

SliceRange Resolve(const AxisSlice& slice, int64_t size) {
  if (size == 0) return {0, 0};
  const auto from_start = [size](int64_t index) { return index < 0 ? index + size : index; };
  if (slice.step > 0) {
    const int64_t first = std::clamp<int64_t>(from_start(slice.begin), 0, size);
    const int64_t end = std::clamp<int64_t>(from_start(slice.end), 0, size);
    return {first, end > first ? (end - first - 1) / slice.step + 1 : 0};
  }
  const int64_t first = std::clamp<int64_t>(from_start(slice.begin), 0, size - 1);
  const int64_t end = std::clamp<int64_t>(from_start(slice.end), -1, size - 1);
  return {first, first > end ? (end - first + 1) / slice.step + 1 : 0};
}

}  // namespace tf2onnx
