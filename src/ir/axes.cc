#include "ir/axes.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace tf2onnx {

int64_t NormalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) FailInvalid("axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

Ints NormalizeAxes(const Ints& axes, int64_t rank) {
  Ints normal;
  for (const int64_t axis : axes) normal.push_back(NormalizeAxis(axis, rank));
  std::ranges::sort(normal);
  normal.erase(std::ranges::unique(normal).begin(), normal.end());
  return normal;
}

bool Contains(const Ints& values, int64_t value) {
  return std::ranges::find(values, value) != values.end();
}

Ints Iota(int64_t begin, int64_t end) {
  Ints values(std::max<int64_t>(end - begin, 0));
  std::iota(values.begin(), values.end(), begin);
  return values;
}

bool IsPermutation(const Ints& perm) {
  Ints sorted = perm;
  std::ranges::sort(sorted);
  return IsIdentity(sorted);
}

bool IsIdentity(const Ints& perm) { return perm == Iota(0, std::ssize(perm)); }

Ints Inverse(const Ints& perm) {
  Ints inverse(perm.size());
  for (int64_t i = 0; i < std::ssize(perm); ++i) inverse.at(perm[i]) = i;
  return inverse;
}

Ints ToChannelsFirst(int64_t rank) {
  Ints perm = Iota(0, rank);
  if (rank > 2) std::rotate(perm.begin() + 1, perm.end() - 1, perm.end());
  return perm;
}

Ints ToChannelsLast(int64_t rank) { return Inverse(ToChannelsFirst(rank)); }

bool KeepsElementOrder(const Dims& dims, const Ints& perm) {
  Ints moved = perm;
  std::erase_if(moved, [&](int64_t axis) { return dims.at(axis).Is(1); });
  return std::ranges::is_sorted(moved);
}

}  // namespace tf2onnx
