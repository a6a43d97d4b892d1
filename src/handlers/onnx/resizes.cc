#include <cmath>

#include "handlers/onnx/arguments.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/opaque_ops.h"
#include "onnx_ops/formulas/windows.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// Each value is a vector of one element.
struct ResizedAxis {
  int64_t axis;
  Value* old_size;
  Value* size;
  Value* scale;
  // Whether the scale is known to be the ratio of the sizes.
  bool is_exact;
  // Whether we computed the scale as that ratio, as the node gives sizes.
  bool is_ratio;
  // With tf_crop_and_resize, the part of the axis that is taken, from 0 to 1.
  Value* crop_begin = nullptr;
  Value* crop_end = nullptr;
};

class Resizer {
 public:
  explicit Resizer(const NodeContext& node)
      : node_(node),
        b_(node.builder()),
        mode_(node.attr<std::string>("mode")),
        mapping_(node.attr_or<std::string>("coordinate_transformation_mode", "asymmetric")),
        rounding_(node.attr_or<std::string>("nearest_mode", "")) {
    if (mode_ == "bilinear") mode_ = "linear";
    if (!IsOneOf(mode_, {"nearest", "linear", "cubic"})) FailInvalid("its mode is '", mode_, "'");
    if (mode_ != "nearest" && !IsFloat(node.input(0)->dtype()))
      FailUnsupported("only floats can be interpolated");
  }

  Value* Run() const {
    Value* x = node_.input(0);
    const std::vector<ResizedAxis> axes = Axes();
    if (Value* native = Native(x, axes)) return native;
    for (const ResizedAxis& each : axes) {
      x = mode_ == "nearest" ? b_.Gather(x, Clamped(Nearest(each), each), each.axis)
          : Smooths(each)    ? Smoothed(x, each)
                             : Mixed(x, each);
    }
    for (const ResizedAxis& each : axes) {
      if (each.crop_begin != nullptr) x = Extrapolated(x, each);
    }
    return x;
  }

 private:
  Value* Floats(Value* x) const { return b_.Cast(x, DType::kFloat32); }

  bool Crops() const { return mapping_ == "tf_crop_and_resize"; }

  // Antialiasing changes nothing along an axis that does not shrink.
  bool Smooths(const ResizedAxis& each) const {
    return node_.flag("antialias") && mode_ != "nearest" && !(ConstantScalar(each.scale) >= 1);
  }

  Value* GivenScales() const {
    if (!node_.has_attr("scales")) return node_.optional_input(SourceOpset(node_) < 11 ? 1 : 2);
    const auto& scales = node_.attr<std::vector<float>>("scales");
    return b_.Constant(
        Tensor::FromDoubles(DType::kFloat32, {std::ssize(scales)}, {scales.begin(), scales.end()}));
  }

  // The axes whose size may change.
  std::vector<ResizedAxis> Axes() const {
    Value* x = node_.input(0);
    Ints named = node_.attr_or("axes", Iota(0, x->rank()));
    for (int64_t& axis : named) axis = NormalizeAxis(axis, x->rank());
    Value* sizes = node_.optional_input(3);
    Value* scales = sizes != nullptr && LengthOf(sizes) > 0 ? nullptr : GivenScales();
    Value* given = scales != nullptr ? scales : sizes;
    if (given == nullptr || LengthOf(given) != std::ssize(named))
      FailInvalid("it needs a scale or a size for each axis");
    Value* old_sizes = b_.Sizes(x, named);
    const std::string policy = node_.attr_or<std::string>("keep_aspect_ratio_policy", "stretch");
    Value* common_scale = nullptr;
    if (scales == nullptr && policy != "stretch") {
      common_scale = b_.Reduce(policy == "not_larger" ? "ReduceMin" : "ReduceMax",
                               b_.Div(Floats(sizes), Floats(old_sizes)), {0}, true);
    }
    const auto count = std::ssize(named);
    if (Crops() && LengthOf(node_.input(1)) != 2 * count)
      FailInvalid("its roi needs two numbers for each axis");
    std::vector<ResizedAxis> axes;
    for (int64_t i = 0; i < count; ++i) {
      ResizedAxis each = {named[i], b_.Slice(old_sizes, 0, i, i + 1)};
      Value* own = b_.Slice(given, 0, i, i + 1);
      if (common_scale != nullptr) {
        each.scale = common_scale;
        each.size = b_.Int64(b_.Add(b_.Mul(Floats(each.old_size), common_scale), 0.5));
      } else if (scales != nullptr) {
        if (ConstantScalar(own) == 1) continue;
        Scale(each, own);
      } else {
        if (ElementsOf(own)->at(0).SameAs(x->dim(each.axis))) continue;
        each = {each.axis, each.old_size, own, b_.Div(Floats(own), Floats(each.old_size)),
                true,      true};
      }
      if (Crops()) {
        each.crop_begin = b_.Slice(node_.input(1), 0, i, i + 1);
        each.crop_end = b_.Slice(node_.input(1), 0, count + i, count + i + 1);
      }
      axes.push_back(each);
    }
    return axes;
  }

  void Scale(ResizedAxis& each, Value* scale) const {
    constexpr double kLargestScale = 1e9;
    const std::optional<double> known = ConstantScalar(scale);
    if (known && !(*known > 0 && *known < kLargestScale)) FailInvalid("it has a scale of ", *known);
    Value* product = b_.Mul(Floats(each.old_size), scale);
    const std::optional<double> size = ConstantScalar(product);
    const bool is_whole = known && *known == std::floor(*known);
    each.scale = scale;
    each.size = is_whole ? b_.Mul(each.old_size, static_cast<int64_t>(*known)) : b_.Int64(product);
    each.is_exact = is_whole || (size && *size == std::floor(*size));
  }

  // Where each element of the result lies in the input.
  Value* Coordinates(const ResizedAxis& each) const {
    const DType dtype = mode_ != "nearest" ? node_.input(0)->dtype() : DType::kFloat32;
    Value* x = b_.Cast(b_.Iota(each.size), dtype);
    Value* old_size = b_.Cast(each.old_size, dtype);
    Value* size = b_.Cast(each.size, dtype);
    Value* scale = each.is_ratio ? b_.Div(size, old_size) : b_.Cast(each.scale, dtype);
    if (Crops()) {
      Value* begin = b_.Cast(each.crop_begin, dtype);
      Value* end = b_.Cast(each.crop_end, dtype);
      Value* last = b_.Sub(old_size, 1);
      Value* along =
          b_.Div(b_.Mul(b_.Mul(x, b_.Sub(end, begin)), last), b_.Max(b_.Sub(size, 1), 1));
      Value* cropped = b_.Where(b_.Less(1, size), b_.Add(b_.Mul(begin, last), along),
                                b_.Mul(b_.Mul(b_.Add(begin, end), 0.5), last));
      // ONNX Runtime does not crop an axis that keeps its scale.
      return b_.Where(b_.Equal(scale, 1), x, cropped);
    }
    if (mapping_ == "asymmetric") return b_.Div(x, scale);
    if (mapping_ == "align_corners")
      return b_.Div(b_.Mul(x, b_.Sub(old_size, 1)), b_.Max(b_.Sub(size, 1), 1));
    Value* centers = b_.Div(b_.Add(x, 0.5), scale);
    if (mapping_ == "tf_half_pixel_for_nn") return centers;
    x = b_.Sub(centers, 0.5);
    if (mapping_ == "pytorch_half_pixel") return b_.Where(b_.Less(1, size), x, 0);
    if (mapping_ == "half_pixel") return x;
    if (mapping_ != "half_pixel_symmetric") FailInvalid("its coordinate mode is '", mapping_, "'");
    return b_.Add(x, b_.Div(b_.Sub(old_size, b_.Div(size, scale)), 2));
  }

  Value* Nearest(const ResizedAxis& each) const {
    Value* x = Coordinates(each);
    if (rounding_ == "floor") return b_.Op("Floor", {x});
    if (rounding_ == "ceil") return b_.Op("Ceil", {x});
    if (rounding_ == "round_prefer_floor") return b_.Op("Ceil", {b_.Sub(x, 0.5)});
    if (rounding_ == "round_prefer_ceil") return b_.Op("Floor", {b_.Add(x, 0.5)});
    if (!rounding_.empty()) FailInvalid("its nearest_mode is '", rounding_, "'");
    // As ONNX Runtime does it before opset 11.
    return b_.Where(b_.Less(each.scale, 1), b_.Op("Ceil", {x}), b_.Op("Floor", {x}));
  }

  Value* Clamped(Value* places, const ResizedAxis& each) const {
    return b_.Min(b_.Max(b_.Int64(places), 0), b_.Sub(each.old_size, 1));
  }

  Value* Weight(Value* distance, bool is_near) const {
    if (mode_ == "linear") return b_.Sub(1, distance);
    const double a = node_.attr<float>("cubic_coeff_a");
    return Polynomial(
        b_, distance,
        is_near ? std::vector{1.0, 0.0, -a - 3, a + 2} : std::vector{-4 * a, 8 * a, -5 * a, a});
  }

  Value* Mixed(Value* x, const ResizedAxis& each) const {
    Value* coordinates = Coordinates(each);
    Value* below = b_.Op("Floor", {coordinates});
    const bool excludes = node_.flag("exclude_outside");
    const auto along = [&](Value* v) {
      return Along(b_, b_.Cast(v, x->dtype()), each.axis, x->rank());
    };
    Value* sum = nullptr;
    Value* total = nullptr;
    for (const int64_t step : mode_ == "linear" ? Ints{0, 1} : Ints{-1, 0, 1, 2}) {
      Value* places = b_.Add(below, step);
      Value* inside = Clamped(places, each);
      Value* weight = Weight(b_.Op("Abs", {b_.Sub(places, coordinates)}), step == 0 || step == 1);
      if (excludes)
        weight = b_.Where(b_.Equal(b_.Cast(inside, places->dtype()), places), weight, 0);
      Value* term = b_.Mul(b_.Gather(x, inside, each.axis), along(weight));
      sum = sum != nullptr ? b_.Add(sum, term) : term;
      total = total != nullptr ? b_.Add(total, weight) : weight;
    }
    return excludes ? b_.Div(sum, along(total)) : sum;
  }

  // Antialiasing: the filter is stretched by as much as the axis shrinks.
  Value* Smoothed(Value* x, const ResizedAxis& each) const {
    const DType dtype = x->dtype();
    Value* scale = b_.Min(b_.Cast(each.scale, dtype), 1);
    Value* reach = b_.Op("Ceil", {b_.Div(mode_ == "linear" ? 1 : 2, scale)});
    Value* steps = b_.Sub(b_.Cast(b_.Iota(b_.Mul(reach, 2)), dtype), b_.Sub(reach, 1));
    Value* coordinates = b_.Unsqueeze(Coordinates(each), {1});
    Value* places = b_.Add(b_.Op("Floor", {coordinates}), steps);
    Value* inside = Clamped(places, each);
    Value* distances = b_.Mul(b_.Op("Abs", {b_.Sub(places, coordinates)}), scale);
    Value* weights = b_.Where(b_.Less(distances, 1), Weight(distances, true), 0);
    if (mode_ == "cubic") {
      Value* is_far = b_.And(b_.Less(1, distances), b_.Less(distances, 2));
      weights = b_.Where(is_far, Weight(distances, false), weights);
    }
    if (node_.flag("exclude_outside"))
      weights = b_.Where(b_.Equal(b_.Cast(inside, dtype), places), weights, 0);
    weights = b_.Div(weights, b_.Reduce("ReduceSum", weights, {1}, /*keep_dims=*/true));
    weights = b_.Unsqueeze(weights, Iota(2, x->rank() + 1 - each.axis));
    return b_.Reduce("ReduceSum", b_.Mul(b_.Gather(x, inside, each.axis), weights), {each.axis + 1},
                     /*keep_dims=*/false);
  }

  // Fills in the elements that a crop takes from outside.
  Value* Extrapolated(Value* x, const ResizedAxis& each) const {
    Value* coordinates = Coordinates(each);
    Value* last = b_.Cast(b_.Sub(each.old_size, 1), coordinates->dtype());
    Value* is_outside = b_.Or(b_.Less(coordinates, 0), b_.Less(last, coordinates));
    return b_.Where(Along(b_, is_outside, each.axis, x->rank()),
                    node_.attr<float>("extrapolation_value"), x);
  }

  // Uses the targets' own resize kernels. Returns null where they would sample other elements.
  Value* Native(Value* x, const std::vector<ResizedAxis>& axes) const {
    if (x->rank() != 4 || x->dtype() != DType::kFloat32 || axes.empty() || mode_ == "cubic")
      return nullptr;
    const bool repeats = mapping_ == "asymmetric"
                             ? rounding_.empty() || rounding_ == "floor"
                             : mapping_ == "half_pixel" && rounding_.starts_with("round");
    Values sizes = {b_.Sizes(x, {2}), b_.Sizes(x, {3})};
    Dims dims = x->dims();
    for (const ResizedAxis& each : axes) {
      const double scale = ConstantScalar(each.scale).value_or(0.5);
      // Aligned corners depend only on the sizes.
      const bool fits = each.is_exact || mapping_ == "align_corners";
      if (each.axis < 2 || !fits || Smooths(each)) return nullptr;
      if (mode_ == "nearest" && (!repeats || scale != std::floor(scale))) return nullptr;
      if (mapping_ == "pytorch_half_pixel" && scale < 1 && !(ConstantScalar(each.size) > 1))
        return nullptr;
      sizes[each.axis - 2] = each.size;
      const Dim size = ElementsOf(each.size)->at(0);
      dims[each.axis] = size.IsNonNegative() ? size : Dim();
    }
    const bool by_centers = mode_ == "nearest" || mapping_.ends_with("half_pixel");
    if (!by_centers && !IsOneOf(mapping_, {"asymmetric", "align_corners"})) return nullptr;
    return InChannelsLast(b_, x, {x->dtype(), dims}, [&](Value* image, const Type& type) {
      const std::string mapping = by_centers ? "half_pixel" : mapping_;
      return Opaque(b_, "ImageResize", {image, b_.Cast(b_.Concat(sizes), DType::kInt32)}, type,
                    {{"mode", mode_}, {"coordinate_transformation_mode", mapping}});
    });
  }

  const NodeContext& node_;
  Builder& b_;
  std::string mode_;
  std::string mapping_;
  std::string rounding_;
};

Value* Resize(NodeContext& node) { return Resizer(node).Run(); }

}  // namespace

void RegisterOnnxResizes(Registry& registry) {
  registry.Add({"Resize", "Upsample"}, Resize);
  registry.ComputeHalvesInFloat32({"Resize", "Upsample"});
  registry.Limit("Resize", "as in ONNX Runtime, an axis with a scale of 1 is not cropped");
  registry.Limit({"Resize", "Upsample"}, "integers only with nearest");
}

}  // namespace tf2onnx
