#include "loader/tensorflow/tensor_slices.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/checked_math.h"
#include "onnx_ops/tensor_movement.h"
#include "tf_checkpoint.pb.h"

namespace tf2onnx {
namespace {

using namespace std::string_view_literals;

// Limited, because the check for overlaps is quadratic.
constexpr int64_t kMostSlices = 10'000;

// Encodes a number for a key, so that the bytes sort as the numbers do.
std::string OrderedUnsigned(uint64_t number) {
  std::string bytes;
  for (; number > 0; number >>= 8) bytes.insert(bytes.begin(), static_cast<char>(number));
  return static_cast<char>(bytes.size()) + bytes;
}

std::string OrderedSigned(int64_t number) {
  int size = 1;
  while (size < 10 && (number < 0 ? ~number : number) >> (7 * size - 1) != 0) ++size;
  std::string bytes(size, '\0');
  for (int i = size - 1; i >= 0; --i, number >>= 8) bytes[i] = static_cast<char>(number);
  // Flipping the top `size` bits makes the length readable from the start.
  for (int bit = 0; bit < size; ++bit) bytes[bit / 8] ^= static_cast<char>(0x80 >> bit % 8);
  return bytes;
}

bool Overlap(const Extents& a, const Extents& b, const Ints& whole) {
  for (size_t i = 0; i < whole.size(); ++i) {
    const auto end = [&](const Extent& extent) {
      return extent.length == Extent::kWholeAxis ? whole[i] : extent.start + extent.length;
    };
    if (std::max(a[i].start, b[i].start) >= std::min(end(a[i]), end(b[i]))) return false;
  }
  return true;
}

void RequireSliceable(DType dtype) {
  if (!IsNumberOrBool(dtype)) {
    FailUnsupported(NameOf(dtype), " tensors in slices are not supported");
  }
}

int64_t Number(std::string_view text, std::string_view spec) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) FailInvalid("the slice '", spec, "' is malformed");
  return number;
}

}  // namespace

Extents FromProto(const tf::TensorSliceProto& proto) {
  Extents extents;
  for (const auto& extent : proto.extent()) {
    extents.push_back({extent.start(), extent.has_length() ? extent.length() : Extent::kWholeAxis});
  }
  return extents;
}

std::string SliceKey(std::string_view name, const Extents& extents) {
  std::string key = absl::StrCat(
      OrderedUnsigned(0), absl::StrReplaceAll(name, {{"\0"sv, "\0\xff"sv}, {"\xff"sv, "\xff\0"sv}}),
      "\0\1"sv, OrderedUnsigned(extents.size()));
  for (const auto& [start, length] : extents) {
    absl::StrAppend(&key, OrderedSigned(start), OrderedSigned(length));
  }
  return key;
}

Ints SliceShape(const Extents& extents, const Ints& whole) {
  if (extents.size() != whole.size()) FailInvalid("a slice has the wrong rank");
  Ints shape;
  for (size_t i = 0; i < whole.size(); ++i) {
    const auto [start, length] = extents[i];
    shape.push_back(length == Extent::kWholeAxis ? whole[i] : length);
    if (start < 0 || shape[i] < 0 || shape[i] > whole[i] - start) {
      FailInvalid("a slice lies outside its tensor of shape ", ToString(whole));
    }
  }
  return shape;
}

void CheckCover(const Ints& shape, const std::vector<Extents>& slices) {
  if (std::ssize(slices) > kMostSlices) {
    FailUnsupported("it is stored in more than ", kMostSlices, " slices; save it with fewer");
  }
  int64_t covered = 0;
  for (size_t i = 0; i < slices.size(); ++i) {
    covered = CheckedAdd(covered, ElementCount(SliceShape(slices[i], shape)));
    for (size_t earlier = 0; earlier < i; ++earlier) {
      if (Overlap(slices[i], slices[earlier], shape)) FailInvalid("two slices of a tensor overlap");
    }
  }
  if (covered != ElementCount(shape) || slices.empty())
    FailInvalid("slices of a tensor are missing");
}

Tensor FromSlices(const Ints& shape, const std::vector<Extents>& slices,
                  const std::vector<Tensor>& values) {
  if (values.size() == 1) return values[0];
  RequireSliceable(values[0].dtype());
  std::vector<Placement> placements;
  for (size_t i = 0; i < slices.size(); ++i) {
    Placement& placement = placements.emplace_back(Placement{values[i], {}});
    for (const Extent& extent : slices[i]) placement.corner.push_back(extent.start);
  }
  return Assembled(shape, std::move(placements));
}

Tensor TakeSlice(const Tensor& whole, std::string_view spec) {
  if (spec.empty()) return whole;
  const std::vector<std::string_view> words = absl::StrSplit(spec, ' ');
  Ints shape;
  for (size_t i = 0; i + 1 < words.size(); ++i) shape.push_back(Number(words[i], spec));
  if (shape != whole.shape()) {
    FailInvalid("it has the shape ", ToString(whole.shape()), ", but the graph expects ",
                ToString(shape));
  }
  Extents extents;
  for (const std::string_view range : absl::StrSplit(words.back(), ':')) {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(range, ',');
    extents.push_back(range == "-" ? Extent()
                                   : Extent{Number(parts.first, spec), Number(parts.second, spec)});
  }
  const Ints sizes = SliceShape(extents, shape);
  if (sizes == shape) return whole;
  RequireSliceable(whole.dtype());
  std::vector<AxisSlice> slices;
  slices.reserve(sizes.size());
  for (int64_t axis = 0; axis < whole.rank(); ++axis) {
    slices.push_back({axis, extents[axis].start, extents[axis].start + sizes[axis], 1});
  }
  return Sliced(whole, slices);
}

}  // namespace tf2onnx
