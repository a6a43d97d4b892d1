// Image resizing. ONNX's Resize is used where it samples the same pixels as TensorFlow. Elsewhere
// the positions and weights are computed with TensorFlow's float32 arithmetic. For static sizes
// that folds to constants, so it works at every opset.
#include "handlers/tensorflow/image/resizes.h"

#include "handlers/registry.h"
#include "handlers/tensorflow/image/image_sampling.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

class Resizer {
 public:
  explicit Resizer(NodeContext& node)
      : b(node.builder()),
        image(node.input_of_rank(0, 4)),
        size(b.Int64(b.Refine(node.input(1), Dims{2}))),
        align_corners(node.attr<bool>("align_corners")),
        half_pixel(node.attr_or("half_pixel_centers", false)) {
    if (align_corners && half_pixel) FailInvalid("align_corners excludes half_pixel_centers");
  }

  Dim OutputSize(int64_t axis) const { return (*ElementsOf(size))[axis - 1]; }

  // The whole numbers by which height and width grow, if they do.
  std::optional<Ints> WholeFactors() const {
    Ints factors;
    for (const int64_t axis : {1, 2}) {
      const Dim& from = image->dim(axis);
      const Dim to = OutputSize(axis);
      const int64_t unit = from.is_static() ? from.value() : from.scale();
      const int64_t factor = unit > 0 ? (from.is_static() ? to.offset() : to.scale()) / unit : 0;
      if (factor < 1 || !to.SameAs(from * factor)) return std::nullopt;
      factors.push_back(factor);
    }
    return factors;
  }

  Value* WithResizeOp(Value* x, const Attributes& attributes) {
    x = b.Transpose(x, ToChannelsFirst(4));
    Value* y = nullptr;
    if (const std::optional<Ints> factors = WholeFactors()) {
      const Ints scales = {1, 1, (*factors)[0], (*factors)[1]};
      y = b.Op("Resize", {x, nullptr, b.Constant(Tensor::FromInts(DType::kFloat32, {4}, scales))},
               attributes);
    } else {
      y = b.Op("Resize", {x, nullptr, nullptr, b.Concat({b.Sizes(x, {0, 1}), size})}, attributes);
    }
    return b.Transpose(y, ToChannelsLast(4));
  }

  Value* InputLength(int64_t axis) { return LengthAlong(b, image, axis); }

  // How far apart, in input pixels, the output pixels are.
  Value* Step(int64_t axis) {
    Value* from = InputLength(axis);
    Value* to = Float(b.Gather(size, b.Vector({axis - 1})));
    if (!align_corners) return b.Div(from, to);
    Value* one_less = Float(b.Less(1, to));
    return b.Div(b.Sub(from, one_less), b.Sub(to, one_less));
  }

  // (i + shift) * step for each output pixel i, as a column.
  Value* Sources(int64_t axis, double shift) {
    Value* pixels = b.Unsqueeze(Float(b.Iota(b.Gather(size, b.Vector({axis - 1})))), {1});
    return b.Mul(shift == 0 ? pixels : b.Add(pixels, shift), Step(axis));
  }

  Value* SampleCentres(int64_t axis) {
    return half_pixel ? b.Sub(Sources(axis, 0.5), 0.5) : Sources(axis, 0);
  }

  Value* WithTaps(Taps (*taps_of)(Resizer&, int64_t)) {
    Value* x = Float(image);
    for (const int64_t axis : {2, 1}) x = ApplyTaps(b, x, axis, taps_of(*this, axis));
    return x;
  }

  Value* Float(Value* x) { return tf2onnx::Float(b, x); }
  Value* Row(const std::vector<double>& values) {
    return b.Constant(Tensor::FromDoubles(DType::kFloat32, {std::ssize(values)}, values));
  }

  Builder& b;
  Value* image;
  Value* size;
  bool align_corners;
  bool half_pixel;
};

Taps NearestTaps(Resizer& resizer, int64_t axis) {
  Builder& b = resizer.b;
  Value* sources = resizer.Sources(axis, resizer.half_pixel ? 0.5 : 0);
  return {resizer.align_corners ? RoundHalfUpExactly(b, sources) : b.Op("Floor", {sources}),
          b.Expand(resizer.Row({1}), b.ShapeOf(sources))};
}

Taps LinearTaps(Resizer& resizer, int64_t axis) {
  Builder& b = resizer.b;
  Value* centres = resizer.SampleCentres(axis);
  Value* left = b.Op("Floor", {centres});
  Value* fraction = b.Sub(centres, left);
  return {b.Add(left, resizer.Row({0, 1})), b.Concat({b.Sub(1, fraction), fraction}, 1)};
}

Taps CubicTaps(Resizer& resizer, int64_t axis) {
  Builder& b = resizer.b;
  Value* centres = resizer.SampleCentres(axis);
  Value* left = b.Op("Floor", {centres});
  // TensorFlow reads the weights from a table with this many steps per pixel.
  constexpr int kTableSteps = 1024;
  Value* fraction = b.Div(b.Op("Round", {b.Mul(b.Sub(centres, left), kTableSteps)}), kTableSteps);
  Value* offsets = resizer.Row({-1, 0, 1, 2});
  Value* distance = b.Op("Abs", {b.Sub(offsets, fraction)});

  // Keys's kernel, highest power first: one cubic for the inner taps and one for the outer.
  const double a = resizer.half_pixel ? -0.5 : -0.75;
  Value* weights = resizer.Row({a, a + 2, a + 2, a});
  for (const auto& [outer, inner] : {std::pair(-5 * a, -a - 3), {8 * a, 0.0}, {-4 * a, 1.0}}) {
    weights = b.Add(b.Mul(weights, distance), resizer.Row({outer, inner, inner, outer}));
  }
  Value* positions = b.Add(left, offsets);
  if (!resizer.half_pixel) return {positions, weights};
  Value* inside = b.And(b.Less(-1, positions), b.Less(positions, resizer.InputLength(axis)));
  weights = b.Mul(weights, resizer.Float(inside));
  return {positions, b.Div(weights, b.Reduce("ReduceSum", weights, {1}, true))};
}

// Each input pixel counts by how much of it the output pixel covers.
Taps AreaTaps(Resizer& resizer, int64_t axis) {
  Builder& b = resizer.b;
  Value* step = resizer.Step(axis);
  Value* begin = resizer.Sources(axis, 0);
  Value* end = resizer.Sources(axis, 1);
  Value* offsets = resizer.Float(b.Iota(b.Add(b.Op("Ceil", {step}), 1)));
  Value* positions = b.Add(b.Op("Floor", {begin}), offsets);
  Value* covered = b.Max(b.Sub(b.Min(b.Add(positions, 1), end), b.Max(positions, begin)), 0);
  // Unused taps reread the last covered pixel, so that a NaN beyond it stays out of the sum.
  return {b.Min(positions, b.Sub(b.Op("Ceil", {end}), 1)), b.Div(covered, step)};
}

// Whether the Transposes above the image, with ours to channels-first, add up to one to
// channels-last. The runtime moves that below a Resize, and then can't interpolate the resulting
// axes.
bool MeetsTransposeToChannelsLast(const Value* image) {
  constexpr int kMostSteps = 64;
  std::vector<std::pair<const Value*, Ints>> pending = {{image, ToChannelsFirst(4)}};
  for (int step = 0; step < kMostSteps && !pending.empty(); ++step) {
    auto [value, perm] = pending.back();
    pending.pop_back();
    const Node* node = value->producer();
    if (node == nullptr || !value->has_rank() || value->rank() != 4) continue;
    if (node->op == "Transpose") {
      perm = Pick(node->attributes.Get<Ints>("perm"), perm);
      if (perm == ToChannelsLast(4)) return true;
    } else if (!IsElementwise(node->op) && !IsReduction(node->op) &&
               !IsOneOf(node->op, {"Concat", "LogSoftmax", "Pad", "Resize", "Slice", "Softmax",
                                   "Split", "Tile"})) {
      continue;
    }
    for (const Value* input : node->inputs()) {
      if (input != nullptr) pending.emplace_back(input, perm);
    }
  }
  return false;
}

Value* Bilinear(NodeContext& node) {
  Resizer resizer(node);
  std::string coordinates = resizer.half_pixel ? "half_pixel" : "asymmetric";
  if (resizer.align_corners) coordinates = "align_corners";
  const bool opset_can =
      node.opset() >= 11 || (coordinates == "asymmetric" && resizer.WholeFactors());
  if (!opset_can || (node.target().Has(Quirk::kTransposeBreaksResize) &&
                     MeetsTransposeToChannelsLast(resizer.image))) {
    return resizer.WithTaps(LinearTaps);
  }
  return resizer.WithResizeOp(
      resizer.Float(resizer.image),
      {{"mode", std::string("linear")}, {"coordinate_transformation_mode", coordinates}});
}

// Whether floor(i * float(1 / factor)) is i / factor for every i. A reciprocal that is rounded
// down by more than half a float32 step makes some multiples of the factor fall short.
bool RepeatsEachPixel(const Resizer& resizer, int64_t factor) {
  const double reciprocal = 1.0F / static_cast<float>(factor);
  return resizer.half_pixel || reciprocal * static_cast<double>(factor) >= 1 - 0x1p-25;
}

Value* Nearest(NodeContext& node) {
  Builder& b = node.builder();
  Resizer resizer(node);
  Value* x = resizer.image;
  const std::optional<Ints> factors = resizer.WholeFactors();
  if (factors && !resizer.align_corners && x->dtype() == DType::kFloat32 &&
      RepeatsEachPixel(resizer, (*factors)[0]) && RepeatsEachPixel(resizer, (*factors)[1])) {
    return resizer.WithResizeOp(x, {{"mode", std::string("nearest")},
                                    {"nearest_mode", std::string("floor")},
                                    {"coordinate_transformation_mode", std::string("asymmetric")}});
  }
  for (const int64_t axis : {2, 1}) {
    Value* positions = b.Squeeze(NearestTaps(resizer, axis).positions, {1});
    x = b.Gather(x, b.Int64(Clamp(b, positions, resizer.InputLength(axis))), axis);
    b.RefineAxis(x, axis, resizer.OutputSize(axis));
  }
  return x;
}

auto ResizeGrad(Taps (*taps_of)(Resizer&, int64_t)) {
  return [taps_of](NodeContext& node) {
    Builder& b = node.builder();
    Value* gradient = InWorkingPrecision(b, node.input_of_rank(0, 4));
    Value* image = node.input(1);
    // This one is given only the size of the image.
    if (node.op() == "ResizeNearestNeighborGrad") {
      Value* size = b.Int64(b.Refine(image, Dims{2}));
      image =
          b.Expand(b.Scalar(DType::kFloat32, 0), b.Concat({b.Vector({1}), size, b.Vector({1})}));
    }
    NodeContext forward = node.With({image, b.Sizes(gradient, {1, 2})}, b);
    Resizer resizer(forward);
    for (const int64_t axis : {1, 2}) {
      gradient = ReverseTaps(node, gradient, resizer.image, axis, taps_of(resizer, axis));
    }
    return b.Cast(gradient, node.output_dtype());
  };
}

}  // namespace

Value* ResizeCentres(NodeContext& node, int64_t axis) {
  return node.builder().Squeeze(Resizer(node).SampleCentres(axis), {1});
}

void RegisterResizes(Registry& registry) {
  registry.Add("ResizeBilinear", Bilinear);
  registry.Add("ResizeNearestNeighbor", Nearest);
  registry.Add("ResizeBicubic",
               [](NodeContext& node) { return Resizer(node).WithTaps(CubicTaps); });
  registry.Add("ResizeArea", [](NodeContext& node) { return Resizer(node).WithTaps(AreaTaps); });
  registry.Add("ResizeBicubicGrad", ResizeGrad(CubicTaps));
  registry.Add("ResizeBilinearGrad", ResizeGrad(LinearTaps));
  registry.Add("ResizeNearestNeighborGrad", ResizeGrad(NearestTaps));
}

}  // namespace tf2onnx
