#include "onnx_ops/formulas/windows.h"

#include <algorithm>

#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {

Ints WindowGeometry::SpatialAxes() const { return Iota(2, 2 + size()); }

Ints WindowGeometry::Extents() const {
  Ints extents(size());
  for (int64_t i = 0; i < size(); ++i) extents[i] = extent(i);
  return extents;
}

std::optional<int64_t> WindowGeometry::SamePadding(int64_t i, const Dim& input_size) const {
  if (extent(i) == 1) return 0;
  // The total depends only on the size modulo the stride.
  if (input_size.is_unknown() || input_size.scale() % strides[i] != 0) return std::nullopt;
  const int64_t rest = (input_size.offset() % strides[i] + strides[i]) % strides[i];
  return std::max<int64_t>(extent(i) - (rest == 0 ? strides[i] : rest), 0);
}

Value* WindowGeometry::SamePaddings(Builder& b, Value* x) const {
  Value* last = b.Sub(b.Sizes(x, SpatialAxes()), 1);
  Value* beyond = b.Binary("Mod", last, b.Vector(strides));
  return b.Max(b.Sub(b.Sub(b.Vector(Extents()), 1), beyond), 0);
}

// Where SAME windows leave elements over, the plain 3-D kernels skip half of those at the start.
// oneDNN's kernels, and all 2-D ones, skip none.
bool WindowGeometry::SameIsAmbiguous(int64_t i, const Dim& input_size) const {
  const int64_t last_stride =
      input_size.is_static() ? (input_size.value() - 1) % strides[i] + 1 : strides[i];
  return size() == 3 && last_stride - extent(i) >= 2;
}

SlidingWindow::SlidingWindow(const Attributes& attributes, const Ints& kernel_shape, int64_t rank)
    : WindowGeometry{.kernel = kernel_shape,
                     .strides = attributes.GetOr("strides", Ints(kernel_shape.size(), 1)),
                     .dilations = attributes.GetOr("dilations", Ints(kernel_shape.size(), 1)),
                     .pads = attributes.GetOr("pads", Ints(2 * kernel_shape.size(), 0))},
      auto_pad(attributes.GetOr<std::string>("auto_pad", "")) {
  const auto require = [&](const char* name, const Ints& numbers, int64_t per_axis, int64_t least) {
    const auto fits = [&](int64_t number) { return number >= least && number <= INT32_MAX; };
    if (rank < 3 || std::ssize(numbers) != per_axis * (rank - 2) ||
        !std::ranges::all_of(numbers, fits))
      FailInvalid("its ", name, " ", ToString(numbers), " can't apply to an input of rank ", rank);
  };
  require("kernel", kernel, 1, 1);
  require("strides", strides, 1, 1);
  require("dilations", dilations, 1, 1);
  require("pads", pads, 2, 0);
  if (auto_pad == "NOTSET") auto_pad.clear();
  if (!auto_pad.empty()) pads.assign(pads.size(), 0);
  if (auto_pad == "VALID") auto_pad.clear();
  if (!auto_pad.empty() && auto_pad != "SAME_UPPER" && auto_pad != "SAME_LOWER")
    FailInvalid("its auto_pad is '", auto_pad, "'");
}

std::pair<Value*, Value*> SlidingWindow::PadsFor(Builder& b, Value* x) const {
  if (auto_pad.empty())
    return {b.Vector(Pick(pads, Iota(0, size()))), b.Vector(Pick(pads, Iota(size(), 2 * size())))};
  Value* total = SamePaddings(b, x);
  Value* smaller = DividedSizes(b, total, {2});
  Value* larger = b.Sub(total, smaller);
  return auto_pad == "SAME_UPPER" ? std::pair(smaller, larger) : std::pair(larger, smaller);
}

bool SlidingWindow::PadsAsSame(const Value* x) const {
  for (int64_t i = 0; i < size(); ++i) {
    if (SameIsAmbiguous(i, Dim())) return false;
  }
  if (!auto_pad.empty()) return auto_pad == "SAME_UPPER";
  for (int64_t i = 0; i < size(); ++i) {
    const Dim length = strides[i] > 1 ? x->dim(2 + i) : Dim(1);
    if (!length.is_static()) return false;
    const int64_t total = *SamePadding(i, length);
    if (pads[i] != total / 2 || pads[size() + i] != total - total / 2) return false;
  }
  return std::ranges::max(pads) > 0;
}

Attributes SlidingWindow::ToAttributes() const {
  Attributes attributes = {
      {"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}};
  if (auto_pad.empty()) {
    attributes.Set("pads", pads);
  } else {
    attributes.Set("auto_pad", auto_pad);
  }
  return attributes;
}

Ints ForImage(const Ints& spatial) {
  Ints all(spatial.size() == 1 ? 2 : 1, 1);
  all.insert(all.end(), spatial.begin(), spatial.end());
  all.push_back(1);
  return all;
}

Value* InChannelsLast(Builder& b, Value* x, const Type& result,
                      const std::function<Value*(Value*, const Type&)>& op) {
  const int64_t rank = x->rank();
  const Ints added = rank == 3 ? Ints{1} : Ints{};
  Dims dims = Pick(*result.shape, ToChannelsLast(rank));
  if (rank == 3) dims.insert(dims.begin() + 1, 1);
  Value* y = op(b.Unsqueeze(b.Transpose(x, ToChannelsLast(rank)), added), {result.dtype, dims});
  return b.Transpose(b.Squeeze(y, added), ToChannelsFirst(rank));
}

Value* PaddedImage(Builder& b, Value* image, const std::pair<Value*, Value*>& pads, Value* fill) {
  return PaddedFrom(b, image, image->rank() - 1 - LengthOf(pads.first), pads.first, pads.second,
                    fill);
}

}  // namespace tf2onnx
