// The two layers that stretch an image's contrast at inference too.
#include <cmath>

#include "base/limits.h"
#include "handlers/keras/preprocessing/parts.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

constexpr int64_t kGrayLevels = 256;
constexpr int64_t kBrightest = kGrayLevels - 1;

// Maps the layer's `value_range` to that of a byte, and back.
class PixelRange {
 public:
  explicit PixelRange(const Argument& setting) {
    if (setting.is_none()) return;
    const std::vector<Argument> ends = setting.items();
    if (ends.size() != 2) setting.Reject("two numbers");
    low_ = ends[0].number();
    span_ = ends[1].number() - low_;
  }

  Value* ToBytes(Builder& b, Value* x) const {
    return is_bytes() ? x : b.Mul(b.Div(b.Sub(x, low_), span_), kBrightest);
  }
  Value* FromBytes(Builder& b, Value* x) const {
    return is_bytes() ? x : b.Add(b.Mul(b.Div(x, kBrightest), span_), low_);
  }

 private:
  bool is_bytes() const { return low_ == 0 && span_ == kBrightest; }

  double low_ = 0;
  double span_ = kBrightest;
};

// It works on the two axes after the batch, whatever the data format is.
Value* AutoContrastLayer(LayerCall& call) {
  Builder& b = call.builder();
  call.Ignore({"bounding_box_format", "data_format"});
  Value* original = ImagesInComputeType(call);
  const int64_t rank = original->rank();
  if ((rank != 3 && rank != 4) || !IsFloat(original->dtype()))
    FailInvalid("it takes images of floats, not ", ToString(original->type));
  const PixelRange range(call.setting("value_range"));
  Value* x = range.ToBytes(b, original);
  Value* low = b.Reduce("ReduceMin", x, {rank - 3, rank - 2}, true);
  Value* high = b.Reduce("ReduceMax", x, {rank - 3, rank - 2}, true);
  Value* scale = b.Div(kBrightest, b.Sub(high, low));
  Value* stretched = b.Clip(b.Sub(b.Mul(x, scale), b.Mul(low, scale)), 0, kBrightest);
  return b.Where(b.Less(low, high), range.FromBytes(b, stretched), original);
}

// How one axis of an image is cut into tiles.
struct TileAxis {
  TileAxis(const Dim& pixels, const Argument& tiles)
      : size(pixels.value()), count(SizeSetting(tiles, kMostUnrolledSteps)) {
    if (!pixels.is_static())
      Fail(ErrorKind::kNotStatic, "its image's height and width must be known");
    if (size < 1 || size > kLongestIndexList || padding() > size)
      FailUnsupported("it can't cut ", size, " pixels into ", count, " tiles");
  }

  int64_t length() const { return (size + count - 1) / count; }
  int64_t padding() const { return length() * count - size; }

  // Where a pixel lies among the centers of the tiles, which start at 1.
  float Place(int64_t pixel) const {
    const auto tile = static_cast<float>(length());
    return (static_cast<float>(pixel) - tile / 2) / tile + 1;
  }

  // For each pixel, `stride` times the tile before it (side 0) or after it (side 1).
  Value* Neighbours(Builder& b, int side, int64_t stride) const {
    Ints offsets(size);
    for (int64_t i = 0; i < size; ++i)
      offsets[i] =
          stride * std::clamp<int64_t>(static_cast<int64_t>(Place(i)) - 1 + side, 0, count - 1);
    return b.Vector(offsets);
  }

  Value* SharesOfNext(Builder& b) const {
    std::vector<double> shares(size);
    for (int64_t i = 0; i < size; ++i) shares[i] = Place(i) - std::floor(Place(i));
    return b.Constant(Tensor::FromDoubles(DType::kFloat32, {size}, shares));
  }

  int64_t size;
  int64_t count;
};

// A row of new gray levels for each image, tile and channel.
Value* TileCurves(LayerCall& call, Value* levels, const TileAxis& rows, const TileAxis& columns) {
  Builder& b = call.builder();
  if (rows.padding() + columns.padding() > 0) {
    Value* pads =
        b.Reshape(b.Vector({0, 0, 0, rows.padding(), 0, columns.padding(), 0, 0}), {4, 2});
    levels = call.Tf("MirrorPad", {levels, pads}, {{"mode", std::string("SYMMETRIC")}});
  }
  const int64_t area = rows.length() * columns.length();
  Value* tiles = b.Reshape(levels, Ints{-1, rows.count, rows.length(), columns.count,
                                        columns.length(), levels->dim(3).value()});
  tiles = b.Reshape(b.Transpose(tiles, {0, 1, 3, 5, 2, 4}), Ints{-1, area});
  Value* no_weights = b.Constant(Tensor::FromDoubles(DType::kFloat32, {0}, {}));
  Value* counts =
      call.Tf("DenseBincount", {tiles, b.Scalar(DType::kInt64, kGrayLevels), no_weights}, {},
              DType::kFloat32);
  if (const double limit = call.setting("clip_limit").number(4); limit > 0) {
    Value* kept = b.Min(counts, limit * static_cast<double>(area) / kGrayLevels);
    counts = b.Add(kept, b.Div(b.Reduce("ReduceSum", b.Sub(counts, kept), {1}, true), kGrayLevels));
  }
  Value* totals = b.Op("CumSum", {counts, b.Scalar(DType::kInt64, 1)});
  Value* darkest = b.Slice(totals, 1, 0, 1);
  Value* rest = b.Sub(area, darkest);
  Value* curves =
      b.Div(b.Mul(b.Sub(totals, darkest), kBrightest), b.Where(b.Equal(rest, 0), 1, rest));
  return b.Clip(curves, 0, kBrightest);
}

// Blends the curves of the four tiles around each pixel.
Value* EqualizedByTiles(LayerCall& call, Value* images) {
  Builder& b = call.builder();
  const Argument grid = call.setting("tile_grid_size");
  const std::vector<Argument> counts = grid.items();
  if (counts.size() != 2) grid.Reject("two whole numbers");
  const TileAxis rows(images->dim(1), counts[0]);
  const TileAxis columns(images->dim(2), counts[1]);
  if (!images->dim(3).is_static()) Fail(ErrorKind::kNotStatic, "its channel count must be known");
  const int64_t per_tile = ElementCount(Ints{images->dim(3).value(), kGrayLevels});
  const int64_t per_image = ElementCount(Ints{rows.count, columns.count, per_tile});
  Value* levels = b.Int64(b.Clip(images, 0, kBrightest));
  Value* curves = AsVector(b, TileCurves(call, levels, rows, columns));
  Value* starts = b.Add(Along(b, b.Mul(b.Iota(b.Sizes(images, {0})), per_image), 0, 4),
                        b.Mul(b.Iota(b.Sizes(images, {3})), kGrayLevels));
  Value* places = b.Add(levels, starts);
  const auto blended = [&](Value* before, Value* after, const TileAxis& tiles, int64_t axis) {
    Value* share = Along(b, tiles.SharesOfNext(b), axis, 4);
    return b.Add(b.Mul(before, b.Sub(1, share)), b.Mul(after, share));
  };
  const auto along_row = [&](int side) {
    Value* row = b.Add(places, Along(b, rows.Neighbours(b, side, columns.count * per_tile), 1, 4));
    Value* left = b.Gather(curves, b.Add(row, Along(b, columns.Neighbours(b, 0, per_tile), 2, 4)));
    Value* right = b.Gather(curves, b.Add(row, Along(b, columns.Neighbours(b, 1, per_tile), 2, 4)));
    return blended(left, right, columns, 2);
  };
  Value* above = along_row(0);
  return blended(above, along_row(1), rows, 1);
}

Value* AdaptiveEqualizationLayer(LayerCall& call) {
  Builder& b = call.builder();
  const PixelRange range(call.setting("value_range"));
  return AsChannelsLastBatch(call, call.Autocast(NumbersAsGiven(call)), [&](Value* images) {
    Value* equalized = EqualizedByTiles(call, range.ToBytes(b, b.Cast(images, DType::kFloat32)));
    return b.Cast(range.FromBytes(b, equalized), images->dtype());
  });
}

}  // namespace

void RegisterKerasContrasts(Registry& registry) {
  AddLayer(registry, "AutoContrast", AutoContrastLayer);
  AddLayer(registry, "ContrastLimitedAdaptiveHistogramEqualization", AdaptiveEqualizationLayer);
  registry.Limit("ContrastLimitedAdaptiveHistogramEqualization", "only the batch size may be free");
}

}  // namespace tf2onnx
