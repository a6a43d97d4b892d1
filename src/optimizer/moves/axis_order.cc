#include "optimizer/moves/axis_order.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "ir/axes.h"
#include "optimizer/moves/sizes.h"

namespace tf2onnx {
namespace {

// A Transpose of four runs of axes, and what is left to do after it.
struct PartialOrder {
  AxisOrder step;
  AxisOrder rest;

  // A step that keeps the last axis in place copies whole rows.
  auto Cost() const { return std::tuple(rest.perm.size(), step.perm.back() != 3); }
};

// Run i has the axes from cuts[i] to cuts[i + 1].
PartialOrder AfterMovingRuns(const AxisOrder& whole, const std::array<int64_t, 5>& cuts,
                             const Ints& perm) {
  Dims runs;
  for (int i = 0; i < kMostGpuAxes; ++i)
    runs.push_back(ElementCount(Pick(whole.dims, Iota(cuts[i], cuts[i + 1]))));
  Ints moved;
  for (const int64_t run : perm) {
    for (int64_t axis = cuts[run]; axis < cuts[run + 1]; ++axis) moved.push_back(axis);
  }
  return {{runs, perm},
          AxisOrder{Pick(whole.dims, moved), Pick(Inverse(moved), whole.perm)}.Merged()};
}

PartialOrder BestFirstStep(const AxisOrder& whole) {
  const int64_t rank = std::ssize(whole.perm);
  std::optional<PartialOrder> best;
  for (int64_t a = 1; a < rank; ++a) {
    for (int64_t b = a + 1; b < rank; ++b) {
      for (int64_t c = b + 1; c < rank; ++c) {
        Ints perm = Iota(0, kMostGpuAxes);
        while (std::ranges::next_permutation(perm).found) {
          PartialOrder each = AfterMovingRuns(whole, {0, a, b, c, rank}, perm);
          if (!best || each.Cost() < best->Cost()) best = std::move(each);
        }
      }
    }
  }
  return *best;
}

}  // namespace

AxisOrder AxisOrder::Merged() const {
  const Ints places = Inverse(perm);
  AxisOrder merged;
  Ints firsts;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const bool follows = axis > 0 && places[axis] == places[axis - 1] + 1;
    if (follows && !(merged.dims.back() * dims[axis]).is_unknown()) {
      merged.dims.back() = merged.dims.back() * dims[axis];
    } else {
      merged.dims.push_back(dims[axis]);
      firsts.push_back(places[axis]);
    }
  }
  merged.perm = Iota(0, std::ssize(firsts));
  std::ranges::sort(merged.perm, {}, [&](int64_t axis) { return firsts[axis]; });
  return merged;
}

bool AxisOrder::SameAs(const AxisOrder& other) const {
  return perm == other.perm && SameDims(dims, other.dims);
}

std::optional<std::vector<AxisOrder>> AxisOrder::InSteps() const {
  constexpr int64_t kMostSearchedAxes = 8;
  std::vector<AxisOrder> steps;
  if (IsIdentity(perm)) return steps;
  AxisOrder rest = Merged();
  if (std::ssize(rest.perm) > (CountFreeSizes(dims) > 1 ? kMostGpuAxes : kMostSearchedAxes))
    return std::nullopt;
  while (std::ssize(rest.perm) > kMostGpuAxes) {
    PartialOrder first = BestFirstStep(rest);
    if (first.rest.perm.size() >= rest.perm.size()) return std::nullopt;
    steps.push_back(std::move(first.step));
    rest = std::move(first.rest);
  }
  steps.push_back(rest);
  return steps;
}

}  // namespace tf2onnx
