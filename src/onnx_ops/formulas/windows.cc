#include "onnx_ops/formulas/windows.h"

#include <algorithm>

#include "base/checked_math.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {

SlidingWindow::SlidingWindow(const Attributes& attributes, Ints kernel_shape, int64_t rank)
    : kernel(std::move(kernel_shape)),
      strides(attributes.GetOr("strides", Ints(kernel.size(), 1))),
      dilations(attributes.GetOr("dilations", Ints(kernel.size(), 1))),
      pads(attributes.GetOr("pads", Ints(2 * kernel.size(), 0))),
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

Ints SlidingWindow::SpatialAxes() const { return Iota(2, 2 + rank()); }

Ints SlidingWindow::Extents() const {
  Ints extents;
  for (int64_t i = 0; i < rank(); ++i) extents.push_back((kernel[i] - 1) * dilations[i] + 1);
  return extents;
}

std::pair<Value*, Value*> SlidingWindow::PadsFor(Builder& b, Value* x) const {
  if (auto_pad.empty())
    return {b.Vector(Pick(pads, Iota(0, rank()))), b.Vector(Pick(pads, Iota(rank(), 2 * rank())))};
  Value* last = b.Sub(b.Sizes(x, SpatialAxes()), 1);
  Value* beyond = b.Binary("Mod", last, b.Vector(strides));
  Value* total = b.Max(b.Sub(b.Sub(b.Vector(Extents()), 1), beyond), 0);
  Value* smaller = DividedSizes(b, total, {2});
  Value* larger = b.Sub(total, smaller);
  return auto_pad == "SAME_UPPER" ? std::pair(smaller, larger) : std::pair(larger, smaller);
}

bool SlidingWindow::PadsAsSame(const Value* x) const {
  const Ints extents = Extents();
  // Some of TensorFlow's 3-D kernels shift SAME windows that leave elements over.
  for (int64_t i = 0; rank() == 3 && i < rank(); ++i) {
    if (strides[i] - extents[i] >= 2) return false;
  }
  if (!auto_pad.empty()) return auto_pad == "SAME_UPPER";
  for (int64_t i = 0; i < rank(); ++i) {
    const Dim& size = x->dim(2 + i);
    if (strides[i] > 1 && !size.is_static()) return false;
    const int64_t beyond = strides[i] > 1 ? (size.value() - 1) % strides[i] : 0;
    const int64_t total = std::max<int64_t>(extents[i] - 1 - beyond, 0);
    if (pads[i] != total / 2 || pads[rank() + i] != total - total / 2) return false;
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
