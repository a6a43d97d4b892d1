// Resizing and warping.

#include "absl/strings/ascii.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/images.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "handlers/keras/functions/shaping.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx::functions {
namespace {

Value* ResizedOp(LayerCall& call, Value* x) {
  const Ints size = call.setting("size").integers(2, 0);
  KerasJson settings = {{"height", size[0]}, {"width", size[1]}, {"data_format", "channels_last"}};
  for (const char* key : {"antialias", "crop_to_aspect_ratio", "fill_mode", "fill_value",
                          "interpolation", "pad_to_aspect_ratio"})
    settings[key] = call.setting(key).json();
  return AsLayer(call, "Resizing", x, settings);
}

Value* Projected(LayerCall& call, Value* x, Value* transforms) {
  Builder& b = call.builder();
  return call.Tf(
      "ImageProjectiveTransformV3",
      {x, WithRankAtLeast(b, b.Cast(transforms, DType::kFloat32), 2),
       b.Cast(b.Sizes(x, {1, 2}), DType::kInt32),
       b.Scalar(DType::kFloat32, call.setting("fill_value").number(0))},
      {{"fill_mode", absl::AsciiStrToUpper(call.setting("fill_mode").text("constant"))},
       {"interpolation",
        absl::AsciiStrToUpper(call.setting("interpolation").one_of({"bilinear", "nearest"}))}});
}

// The eight parameters of the projection that takes four end points to their start points.
Value* Homography(LayerCall& call) {
  Builder& b = call.builder();
  const auto corners = [&](int position, const char* name) {
    Value* points =
        WithRankAtLeast(b, b.Cast(call.argument(position, name).tensor(), DType::kFloat32), 3);
    return b.Refine(points, Dims{Dim(), 4, 2});
  };
  Value* starts = corners(1, "start_points");
  Value* ends = corners(2, "end_points");
  Value* extended = b.Pad(ends, b.Vector({0, 0, 0, 0, 0, 1}), b.Scalar(DType::kFloat32, 1));
  Values rows;
  Values sides;
  for (const int64_t i : {0, 1}) {
    sides.push_back(b.Slice(starts, 2, i, i + 1));
    rows.push_back(b.Concat({b.Pad(extended, b.Vector({0, 0, 3 * i, 0, 0, 3 - 3 * i})),
                             b.Op("Neg", {b.Mul(sides[i], ends)})},
                            2));
  }
  return b.Squeeze(call.Tf("MatrixSolve", {b.Concat(rows, 1), b.Concat(sides, 1)}), {2});
}

Value* ScaledAndTranslated(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = call.argument(0, "images").tensor();
  Ints axes = call.setting("spatial_dims").integers();
  if (axes.size() != 2 || x->rank() > 4 || !IsFloat(x->dtype()))
    FailUnsupported("it takes two spatial axes of floats, and at most two more");
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, x->rank());
  Value* size = b.Gather(IndexVector(call, call.argument(1, "output_shape")), b.Vector(axes));
  const Ints added = Iota(0, 4 - x->rank());
  for (int64_t& axis : axes) axis += std::ssize(added);
  const std::string method = call.setting("method").text();
  std::string kernel = method.ends_with("cubic") ? "keyscubic" : method;
  if (method.ends_with("linear")) kernel = "triangle";
  const auto pair = [&](int position, const char* name) {
    return b.Cast(call.argument(position, name).tensor(), DType::kFloat32);
  };
  Value* scaled =
      call.Tf("ScaleAndTranslate",
              {MovedAxes(b, b.Unsqueeze(x, added), axes, {1, 2}), b.Cast(size, DType::kInt32),
               pair(2, "scale"), pair(3, "translation")},
              {{"antialias", call.setting("antialias").flag(true)}, {"kernel_type", kernel}},
              DType::kFloat32);
  return b.Cast(b.Squeeze(MovedAxes(b, scaled, {1, 2}, axes), added), x->dtype());
}

// Brings positions into an axis of this size.
Value* FoldedInside(const LayerCall& call, const std::string& mode, Value* positions, Value* size) {
  Builder& b = call.builder();
  Value* last = b.Sub(size, 1);
  if (mode == "constant" || mode == "nearest") return b.Min(b.Max(positions, 0), last);
  if (mode == "wrap") return call.Tf("FloorMod", {positions, size});
  Value* period = mode == "mirror" ? b.Max(b.Mul(last, 2), 1) : b.Mul(size, 2);
  Value* phase = call.Tf("FloorMod", {positions, period});
  return b.Min(phase, b.Sub(b.Sub(period, phase), mode == "mirror" ? 0 : 1));
}

// One of the grid points that a coordinate is interpolated from.
struct Corner {
  Value* offsets;
  Value* is_inside;
  Value* weights;
};

Value* MappedCoordinates(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = call.argument(0, "inputs").tensor();
  Value* coordinates = AsFloat(call, call.argument(1, "coordinates").tensor());
  constexpr int64_t kMostAxes = 6;
  if (x->rank() > kMostAxes || FixedSize(coordinates, 0) != x->rank())
    FailUnsupported("it needs a coordinate for each of at most 6 axes");
  const std::string mode =
      call.setting("fill_mode").one_of({"constant", "nearest", "wrap", "mirror", "reflect"});
  if (!IsOneOf(mode, {"nearest", "wrap"}) &&
      !call.version().IsAtLeast(3, mode == "constant" ? 11 : 16))
    FailUnsupported("its fill_mode '", mode, "' has another meaning in this version of Keras");
  const bool is_linear = call.setting("order").integer(1) == 1;
  std::vector<Corner> corners = {
      {b.Scalar(DType::kInt64, 0), b.Scalar(DType::kBool, 1), b.Scalar(coordinates->dtype(), 1)}};
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    Value* along = b.Gather(coordinates, b.Scalar(DType::kInt64, axis));
    Value* size = SizeAlong(b, x, axis);
    Value* first = call.Tf(is_linear ? "Floor" : "Round", {along});
    std::vector<Corner> refined;
    for (int step = 0; step <= (is_linear ? 1 : 0); ++step) {
      Value* position = b.Add(b.Int64(first), step);
      Value* inside = FoldedInside(call, mode, position, size);
      Value* weight = is_linear ? b.Sub(along, first) : b.Scalar(along->dtype(), 0);
      for (const Corner& corner : corners) {
        refined.push_back({b.Add(b.Mul(corner.offsets, size), inside),
                           b.And(corner.is_inside, b.Equal(inside, position)),
                           b.Mul(corner.weights, step == 1 ? weight : b.Sub(1, weight))});
      }
    }
    corners = refined;
  }
  Value* fill =
      b.Cast(b.Scalar(x->dtype(), call.setting("fill_value").number(0)), coordinates->dtype());
  Values terms;
  for (const Corner& corner : corners) {
    Value* values = b.Cast(b.Gather(AsVector(b, x), corner.offsets), coordinates->dtype());
    terms.push_back(b.Mul(corner.weights,
                          mode == "constant" ? b.Where(corner.is_inside, values, fill) : values));
  }
  Value* sum = call.Tf("AddN", terms);
  return b.Cast(IsFloat(x->dtype()) ? sum : call.Tf("Round", {sum}), x->dtype());
}

}  // namespace

void RegisterImageSampling(Registry& registry) {
  AddLayer(registry, "ops.AffineTransform", [](LayerCall& call) {
    return OnImageBatch(
        call, [&](Value* x) { return Projected(call, x, call.argument(1, "transform").tensor()); });
  });
  AddLayer(registry, "ops.MapCoordinates", MappedCoordinates);
  registry.Limit("ops.MapCoordinates",
                 "the fill_mode 'constant' from Keras 3.11, 'mirror' and 'reflect' from 3.16");
  AddLayer(registry, "ops.PerspectiveTransform", [](LayerCall& call) {
    return OnImageBatch(call, [&](Value* x) { return Projected(call, x, Homography(call)); });
  });
  AddLayer(registry, "ops.Resize", [](LayerCall& call) {
    return OnImageBatch(call, [&](Value* x) { return ResizedOp(call, x); });
  });
  AddLayer(registry, "ops.ScaleAndTranslate", ScaledAndTranslated);
  registry.Limit("ops.ScaleAndTranslate", "floats of rank 4 at most, with two spatial axes");
}

}  // namespace tf2onnx::functions
