#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/tensor.h"

namespace tf2onnx {

namespace tf {
class TensorSliceProto;
}  // namespace tf

// The part of one axis that a slice of a stored tensor covers.
struct Extent {
  static constexpr int64_t kWholeAxis = -1;
  int64_t start = 0;
  int64_t length = kWholeAxis;
};
using Extents = std::vector<Extent>;

Extents FromProto(const tf::TensorSliceProto& proto);

// The key under which a table holds that slice of the tensor `name`.
std::string SliceKey(std::string_view name, const Extents& extents);

// The shape of a slice of a tensor of shape `whole`. Fails if it does not lie inside.
Ints SliceShape(const Extents& extents, const Ints& whole);

// Fails unless the slices cover a tensor of that shape exactly.
void CheckCover(const Ints& shape, const std::vector<Extents>& slices);

// Assembles a tensor. The slices must have passed CheckCover, and `values` must have their shapes.
Tensor FromSlices(const Ints& shape, const std::vector<Extents>& slices,
                  const std::vector<Tensor>& values);

// Takes the part that a Saver's slice spec names, such as "200 4 100,100:-". "" takes all.
Tensor TakeSlice(const Tensor& whole, std::string_view spec);

}  // namespace tf2onnx
