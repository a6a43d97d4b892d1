#pragma once

#include <vector>

#include "ir/type.h"

// Axes and permutations. A permutation lists, for each result axis, the axis that it comes from.
namespace tf2onnx {

// Counts a negative axis from the end. Fails when it is out of range.
int64_t NormalizeAxis(int64_t axis, int64_t rank);
// Also sorts them and drops repeats.
Ints NormalizeAxes(const Ints& axes, int64_t rank);

bool Contains(const Ints& values, int64_t value);
// begin, begin + 1, ..., end - 1.
Ints Iota(int64_t begin, int64_t end);

bool IsPermutation(const Ints& perm);
bool IsIdentity(const Ints& perm);
Ints Inverse(const Ints& perm);
// NHWC to NCHW, at any rank from 2.
Ints ToChannelsFirst(int64_t rank);
Ints ToChannelsLast(int64_t rank);

// Whether permuting a tensor of this shape moves only axes of size 1, and so no data.
bool KeepsElementOrder(const Dims& dims, const Ints& perm);

template <typename T>
std::vector<T> Pick(const std::vector<T>& values, const Ints& positions) {
  std::vector<T> picked;
  picked.reserve(positions.size());
  for (const int64_t position : positions) picked.push_back(values.at(position));
  return picked;
}

}  // namespace tf2onnx
