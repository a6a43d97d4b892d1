#include "handlers/onnx/image_samples.h"

#include <vector>

#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// One of the pixels along an axis that a sample is mixed from. A null weight stands for 1.
struct Neighbour {
  Value* pixel;
  Value* weight;
};

// Keys' cubic convolution, for a distance up to 1 or from 1 to 2.
Value* CubicWeight(Builder& b, Value* distance, bool is_near) {
  constexpr double kA = -0.75;
  return Polynomial(
      b, distance,
      is_near ? std::vector{1.0, 0.0, -kA - 3, kA + 2} : std::vector{-4 * kA, 8 * kA, -5 * kA, kA});
}

std::vector<Neighbour> NeighboursOf(Builder& b, Value* place, Sampling::Filter filter) {
  if (filter == Sampling::Filter::kNearest) return {{b.Op("Round", {place}), nullptr}};
  Value* below = b.Op("Floor", {place});
  Value* past = b.Sub(place, below);
  Value* rest = b.Sub(1, past);
  if (filter == Sampling::Filter::kLinear) return {{below, rest}, {b.Add(below, 1), past}};
  return {{b.Sub(below, 1), CubicWeight(b, b.Add(past, 1), false)},
          {below, CubicWeight(b, past, true)},
          {b.Add(below, 1), CubicWeight(b, rest, true)},
          {b.Add(below, 2), CubicWeight(b, b.Add(rest, 1), false)}};
}

// The pixel that is read for `pixel`. With zeros, the image has a frame of them, which `size`
// counts.
Value* PixelInside(Builder& b, Value* pixel, Value* size, const Sampling& how) {
  Value* last = b.Sub(size, 1);
  if (how.outside == Sampling::Outside::kZeros) pixel = b.Add(pixel, 1);
  if (how.outside != Sampling::Outside::kReflection) return b.Min(b.Max(pixel, 0), last);
  Value* period = how.reflects_at_centers ? b.Max(b.Mul(last, 2), 1) : b.Mul(size, 2);
  Value* phase = b.Binary("Mod", pixel, period);
  return b.Min(phase, b.Sub(how.reflects_at_centers ? period : b.Sub(period, 1), phase));
}

}  // namespace

Value* PixelRows(Builder& b, Value* images) {
  const int64_t rank = images->rank();
  Value* pixels = b.Transpose(images, ToChannelsLast(rank));
  return b.Reshape(pixels, b.Concat({SizeBetween(b, pixels, 0, rank - 1), b.Sizes(images, {1})}));
}

Value* CoordinatesAlong(Builder& b, Value* sizes, int64_t axis) {
  Value* own = Along(b, b.Iota(b.Slice(sizes, 0, axis, axis + 1)), axis, LengthOf(sizes));
  return AsVector(b, b.Expand(own, sizes));
}

Value* SampledAt(Builder& b, Value* images, const Values& places, const Sampling& how) {
  const auto axes = std::ssize(places);
  const int64_t rank = places[0]->rank();
  if (how.outside == Sampling::Outside::kZeros) {
    Value* frame = b.Vector(Ints(axes, 1));
    images = PaddedFrom(b, images, 2, frame, frame);
  }
  const auto stride_of = [&](int64_t axis) {
    return b.Cast(SizeBetween(b, images, axis + 1, axes + 2), DType::kInt32);
  };
  Value* numbers = b.Cast(b.Iota(SizeAlong(b, images, 0)), DType::kInt32);
  // Here a `pixel` is a row of PixelRows(). A single image starts at row 0, and needs no number.
  std::vector<Neighbour> corners = {
      {images->dim(0).Is(1) ? nullptr : Along(b, b.Mul(numbers, stride_of(1)), 0, rank), nullptr}};
  const auto combined = [&](std::string_view op, Value* so_far, Value* own) {
    return so_far != nullptr ? b.Binary(op, so_far, own) : own;
  };
  for (int64_t axis = 0; axis < axes; ++axis) {
    Value* size = b.Cast(SizeAlong(b, images, 2 + axis), places[axis]->dtype());
    std::vector<Neighbour> more;
    for (const Neighbour& own : NeighboursOf(b, places[axis], how.filter)) {
      Value* pixel = b.Cast(PixelInside(b, own.pixel, size, how), DType::kInt32);
      Value* offset = b.Mul(pixel, stride_of(2 + axis));
      for (const Neighbour& corner : corners) {
        more.push_back(
            {combined("Add", corner.pixel, offset), combined("Mul", corner.weight, own.weight)});
      }
    }
    corners = std::move(more);
  }
  Value* table = PixelRows(b, images);
  Value* sum = nullptr;
  for (const Neighbour& corner : corners) {
    Value* term = b.Gather(table, corner.pixel);
    if (corner.weight != nullptr)
      term = b.Mul(term, b.Unsqueeze(b.Cast(corner.weight, images->dtype()), {rank}));
    sum = combined("Add", sum, term);
  }
  return sum;
}

Value* UsablePlaces(Builder& b, Value* places, double substitute) {
  return b.Where(b.Less(b.Op("Abs", {places}), 0x1p62), places, substitute);
}

}  // namespace tf2onnx
