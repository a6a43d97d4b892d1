// Ops that read an image between its pixels, at places that another tensor gives.
#include <map>

#include "base/checked_math.h"
#include "handlers/onnx/arguments.h"
#include "handlers/onnx/image_samples.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx {
namespace {

int64_t SampledAxes(const Value* images) {
  if (images->rank() < 3) FailInvalid("it can't sample ", ToString(images->type));
  if (images->rank() > 5) FailUnsupported("more than 3 spatial axes are not supported");
  return images->rank() - 2;
}

// x[..., index].
Value* OfLastAxis(Builder& b, Value* x, int64_t index) {
  const int64_t last = x->rank() - 1;
  return b.Squeeze(b.Slice(x, last, index, index + 1), {last});
}

Sampling SamplingOf(const NodeContext& node) {
  using enum Sampling::Filter;
  using enum Sampling::Outside;
  static const std::map<std::string, Sampling::Filter> filters = {{"nearest", kNearest},
                                                                  {"linear", kLinear},
                                                                  {"bilinear", kLinear},
                                                                  {"cubic", kCubic},
                                                                  {"bicubic", kCubic}};
  static const std::map<std::string, Sampling::Outside> paddings = {
      {"zeros", kZeros}, {"border", kBorder}, {"reflection", kReflection}};
  const auto& mode = node.attr<std::string>("mode");
  const auto& padding = node.attr<std::string>("padding_mode");
  if (!filters.contains(mode)) FailInvalid("its mode is '", mode, "'");
  if (!paddings.contains(padding)) FailInvalid("its padding_mode is '", padding, "'");
  return {filters.at(mode), paddings.at(padding), node.flag("align_corners")};
}

Value* GridSample(NodeContext& node) {
  Builder& b = node.builder();
  Value* images = node.input(0);
  const int64_t axes = SampledAxes(images);
  const Sampling how = SamplingOf(node);
  if (how.filter != Sampling::Filter::kNearest && !IsFloat(images->dtype()))
    FailUnsupported("only floats can be interpolated");
  Dims dims(axes + 2);
  dims.front() = images->dim(0);
  dims.back() = axes;
  Value* grid = InWorkingPrecision(b, b.Refine(node.input(1), dims));
  const bool is_aligned = node.flag("align_corners");
  Values places;
  for (int64_t axis = 0; axis < axes; ++axis) {
    Value* size = b.Cast(SizeAlong(b, images, 2 + axis), grid->dtype());
    Value* shifted = b.Add(OfLastAxis(b, grid, axes - 1 - axis), 1);
    Value* place = is_aligned ? b.Mul(b.Mul(shifted, 0.5), b.Sub(size, 1))
                              : b.Mul(b.Sub(b.Mul(shifted, size), 1), 0.5);
    // ONNX Runtime reads at -1 for a place that it can't use.
    places.push_back(UsablePlaces(b, place, is_aligned ? 0 : -0.5));
  }
  return b.Transpose(SampledAt(b, images, places, how), ToChannelsFirst(axes + 2));
}

Value* AffineGrid(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t axes = LengthOf(node.input(1)) - 2;
  if (axes != 2 && axes != 3) FailInvalid("it needs the size of images or of volumes");
  Value* theta = b.Refine(node.input(0), Dims{Dim(), axes, axes + 1});
  const auto column = [&](int64_t index) {
    return b.Unsqueeze(OfLastAxis(b, theta, index), Iota(1, axes + 1));
  };
  Value* grid = column(axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    Value* count = b.Slice(node.input(1), 0, 2 + axis, 3 + axis);
    Value* size = b.Cast(count, theta->dtype());
    Value* doubled = b.Mul(b.Cast(b.Iota(count), theta->dtype()), 2);
    // A single aligned point lies at 1, as in ONNX Runtime.
    Value* places =
        node.flag("align_corners")
            ? b.Where(b.Less(1, size), b.Sub(b.Div(doubled, b.Max(b.Sub(size, 1), 1)), 1), 1)
            : b.Sub(b.Div(b.Add(doubled, 1), size), 1);
    grid = b.Add(grid, b.Mul(Along(b, places, 1 + axis, axes + 2), column(axes - 1 - axis)));
  }
  return grid;
}

// Samples what each window covers, and multiplies that by the weights.
class DeformedLayer {
 public:
  explicit DeformedLayer(const NodeContext& node)
      : b_(node.builder()),
        axes_(SampledAxes(node.input(0))),
        weights_(node.input(1)),
        sizes_(FixedSizes(weights_, axes_ + 2)),
        window_(node.source().attributes, Ints(sizes_.begin() + 2, sizes_.end()), axes_ + 2),
        taps_(ElementCount(window_.kernel)),
        groups_(node.attr<int64_t>("group")),
        offset_groups_(node.attr<int64_t>("offset_group")) {
    if (groups_ < 1 || offset_groups_ < 1 || sizes_[0] % groups_ != 0 ||
        CheckedMul(sizes_[1], groups_) % offset_groups_ != 0 ||
        node.attr_or("kernel_shape", window_.kernel) != window_.kernel)
      FailInvalid("its attributes don't fit the weights ", ToString(weights_->type));
    images_ = b_.RefineAxis(node.input(0), 1, channels());
    offsets_ = b_.Refine(node.input(2), Dims(axes_ + 2));
    batch_ = b_.Sizes(images_, {0});
    points_ = SizeBetween(b_, offsets_, 2, axes_ + 2);
  }

  Value* Run(Value* bias, Value* mask) const {
    Value* shape =
        b_.Concat({b_.Mul(batch_, offset_groups_), b_.Vector({channels() / offset_groups_}),
                   b_.Sizes(images_, window_.SpatialAxes())});
    Value* samples = SampledAt(b_, b_.Reshape(images_, shape), Places(), {});
    if (mask != nullptr) samples = b_.Mul(samples, ByTap(mask, 1));
    Value* y = Weighted(samples);
    if (bias != nullptr) y = b_.Add(y, b_.Refine(bias, Dims{sizes_[0]}));
    shape = b_.Concat({batch_, b_.Sizes(offsets_, window_.SpatialAxes()), b_.Vector({sizes_[0]})});
    return b_.Transpose(b_.Reshape(y, shape), ToChannelsFirst(axes_ + 2));
  }

 private:
  static Ints FixedSizes(const Value* weights, int64_t rank) {
    const std::optional<Ints> sizes = StaticSizes(weights->type.shape);
    if (!sizes) Fail(ErrorKind::kNotStatic, "the shape of its weights must be known");
    if (std::ssize(*sizes) != rank || ElementCount(*sizes) == 0)
      FailInvalid("its weights are ", ToString(*sizes));
    return *sizes;
  }

  int64_t channels() const { return sizes_[1] * groups_; }

  // Rearranges the offsets or the mask to [batch * offset groups, points, taps, numbers].
  Value* ByTap(Value* x, int64_t numbers) const {
    Value* rows = b_.Mul(batch_, offset_groups_);
    x = b_.Reshape(x, b_.Concat({rows, b_.Vector({CheckedMul(taps_, numbers)}), points_}));
    return b_.Reshape(b_.Transpose(x, {0, 2, 1}),
                      b_.Concat({rows, points_, b_.Vector({taps_, numbers})}));
  }

  Values Places() const {
    Value* shifts = ByTap(offsets_, axes_);
    Value* counts = b_.Sizes(offsets_, window_.SpatialAxes());
    const auto floats = [&](Value* x) { return b_.Cast(x, shifts->dtype()); };
    Values places;
    for (int64_t i = 0; i < axes_; ++i) {
      Value* starts =
          b_.Sub(b_.Mul(CoordinatesAlong(b_, counts, i), window_.strides[i]), window_.pads[i]);
      Value* steps =
          b_.Mul(CoordinatesAlong(b_, b_.Vector(window_.kernel), i), window_.dilations[i]);
      Value* regular = b_.Add(b_.Unsqueeze(floats(starts), {1}), floats(steps));
      places.push_back(UsablePlaces(b_, b_.Add(regular, OfLastAxis(b_, shifts, i)), -1));
    }
    return places;
  }

  // From [batch * offset groups, points, taps, channels] to [batch, points, outputs].
  Value* Weighted(Value* samples) const {
    Value* depth = b_.Vector({CheckedMul(channels(), taps_)});
    if (groups_ == 1 && offset_groups_ == 1) {
      Value* filter = b_.Transpose(b_.Reshape(weights_, {sizes_[0], sizes_[1], taps_}), {2, 1, 0});
      return b_.Op("MatMul", {b_.Reshape(samples, b_.Concat({batch_, points_, depth})),
                              b_.Reshape(filter, Ints{-1, sizes_[0]})});
    }
    Value* columns =
        b_.Reshape(b_.Transpose(samples, {0, 3, 2, 1}), b_.Concat({batch_, depth, points_}));
    Attributes attributes = SlidingWindow({}, {1}, 3).ToAttributes();
    attributes.Set("group", groups_);
    Value* y = b_.Op("Conv", {columns, b_.Reshape(weights_, {sizes_[0], -1, 1})}, attributes);
    return b_.Transpose(y, {0, 2, 1});
  }

  Builder& b_;
  int64_t axes_;
  Value* weights_;
  Ints sizes_;
  SlidingWindow window_;
  int64_t taps_;
  int64_t groups_;
  int64_t offset_groups_;
  Value* images_;
  Value* offsets_;
  Value* batch_;
  // The number of windows in one image.
  Value* points_;
};

Value* DeformConv(NodeContext& node) {
  return DeformedLayer(node).Run(node.optional_input(3), node.optional_input(4));
}

}  // namespace

void RegisterOnnxGridSamples(Registry& registry) {
  registry.Add("GridSample", GridSample);
  registry.Limit("GridSample", "at most 3 spatial axes; integers only with nearest");
  registry.Add("AffineGrid", AffineGrid);
  registry.Add("DeformConv", DeformConv);
  registry.Limit("DeformConv", "at most 3 spatial axes; weights of a fixed shape");
  registry.ComputeHalvesInFloat32({"AffineGrid", "DeformConv", "GridSample"});
}

}  // namespace tf2onnx
