// The functions of tf.image that move pixels or choose boxes.

#include <array>

#include "handlers/keras/functions/images.h"
#include "handlers/keras/functions/reductions.h"
#include "handlers/keras/functions/shaping.h"
#include "handlers/keras/resizing.h"
#include "handlers/keras/tensorflow_calls/arguments.h"
#include "handlers/tensorflow_step.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx::functions {
namespace {

Value* Int32Vector(LayerCall& call, const char* name) {
  return call.builder().Cast(IndexVector(call, Named(call, name)), DType::kInt32);
}

Value* FloatScalar(LayerCall& call, const char* name, double fallback) {
  Builder& b = call.builder();
  const Argument given = Named(call, name);
  return given.is_none() ? b.Scalar(DType::kFloat32, fallback)
                         : b.Cast(given.tensor(DType::kFloat32), DType::kFloat32);
}

Value* WantedSize(LayerCall& call, Value* x) {
  Builder& b = call.builder();
  Value* size = Int32Vector(call, "size");
  if (!Named(call, "preserve_aspect_ratio").flag()) return size;
  Value* own = b.Cast(b.Sizes(x, {1, 2}), DType::kFloat32);
  Value* scale = Reducer{call, {0}}("Min", b.Div(b.Cast(size, DType::kFloat32), own));
  return b.Cast(call.Tf("Round", {b.Mul(own, scale)}), DType::kInt32);
}

Value* ResizedByMethod(LayerCall& call, Value* x, Value* size) {
  const std::string method = Named(call, "method")
                                 .one_of({"bilinear", "nearest", "bicubic", "area", "lanczos3",
                                          "lanczos5", "gaussian", "mitchellcubic"});
  return ResizeImages(call, x, size, method, Named(call, "antialias").flag());
}

Value* OldResizeCall(LayerCall& call, Value* x, const std::string& twin) {
  Attributes attributes = {{"align_corners", Named(call, "align_corners").flag()}};
  if (Named(call, "half_pixel_centers").flag()) attributes.Set("half_pixel_centers", true);
  return call.Tf(twin, {x, WantedSize(call, x)}, attributes,
                 twin == "ResizeNearestNeighbor" ? x->dtype() : DType::kFloat32);
}

Value* CropAndResizeCall(LayerCall& call, Value* x) {
  Builder& b = call.builder();
  return call.Tf(
      "CropAndResize",
      {x, b.Cast(Named(call, "boxes").tensor(), DType::kFloat32),
       Named(call, "box_indices").tensor(), Int32Vector(call, "crop_size")},
      {{"extrapolation_value", static_cast<float>(Named(call, "extrapolation_value").number(0))},
       {"method", Named(call, "method").text("bilinear")}},
      DType::kFloat32);
}

Value* OldResizeByNumber(LayerCall& call, Value* x) {
  constexpr std::array kTwins = {"ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic",
                                 "ResizeArea"};
  constexpr std::array kNames = {"bilinear", "nearest", "bicubic", "area"};
  const Argument method = Named(call, "method");
  const int64_t number = method.is_text()
                             ? std::ranges::find(kNames, method.text()) - kNames.begin()
                             : method.integer(0);
  if (number < 0 || number >= std::ssize(kTwins)) method.Reject("a method of resizing");
  // An image that is known to have the size already also keeps its type.
  const std::optional<Ints> size = ConstantInts(WantedSize(call, x));
  Value* resized = OldResizeCall(call, x, kTwins[number]);
  return size && size == StaticSizes(Pick(x->dims(), {1, 2})) ? x : resized;
}

// The arguments STEM_height and STEM_width.
Value* HeightAndWidth(LayerCall& call, const char* stem) {
  return call.builder().Concat({IndexVector(call, Named(call, absl::StrCat(stem, "_height"))),
                                IndexVector(call, Named(call, absl::StrCat(stem, "_width")))});
}

Value* CroppedToBox(Builder& b, Value* x, Value* offsets, Value* size) {
  return b.Slice(x, offsets, b.Add(offsets, size), {1, 2});
}

Value* PaddedToBox(Builder& b, Value* x, Value* offsets, Value* size) {
  return PaddedFrom(b, x, 1, offsets, b.Sub(b.Sub(size, offsets), b.Sizes(x, {1, 2})));
}

Value* BoundingBoxCall(LayerCall& call, Value* x) {
  const auto fit = ClassOf(call).starts_with("crop") ? CroppedToBox : PaddedToBox;
  return fit(call.builder(), x, HeightAndWidth(call, "offset"), HeightAndWidth(call, "target"));
}

Value* CentralCropCall(LayerCall& call, Value* x) {
  Builder& b = call.builder();
  Value* own = b.Cast(b.Sizes(x, {1, 2}), DType::kFloat64);
  Value* margins =
      b.Int64(b.Div(b.Sub(own, b.Mul(own, Named(call, "central_fraction").number())), 2));
  return b.Slice(x, margins, b.Sub(b.Sizes(x, {1, 2}), margins), {1, 2});
}

Value* CroppedOrPadded(LayerCall& call, Value* x) {
  Builder& b = call.builder();
  Value* size = HeightAndWidth(call, "target");
  Value* own = b.Sizes(x, {1, 2});
  const auto half_of = [&](Value* excess) { return b.Div(b.Max(excess, 0), 2); };
  Value* cropped = CroppedToBox(b, x, half_of(b.Sub(own, size)), b.Min(own, size));
  return PaddedToBox(b, cropped, half_of(b.Sub(size, own)), size);
}

Value* ResizedAndPadded(LayerCall& call, Value* x) {
  Builder& b = call.builder();
  Value* size = HeightAndWidth(call, "target");
  Value* wanted = b.Cast(size, DType::kFloat32);
  Value* own = b.Cast(b.Sizes(x, {1, 2}), DType::kFloat32);
  Value* scaled = b.Div(own, Reducer{call, {0}}("Max", b.Div(own, wanted)));
  Value* resized = ResizedByMethod(call, x, b.Int64(scaled));
  return PaddedToBox(b, resized, b.Int64(b.Div(b.Sub(wanted, scaled), 2)), size);
}

Values CombinedSuppression(LayerCall& call, Value* boxes) {
  return TensorFlowStep(
      call.node(), "CombinedNonMaxSuppression",
      {boxes, Named(call, "scores").tensor(),
       Int32Scalar(call, Named(call, "max_output_size_per_class")),
       Int32Scalar(call, Named(call, "max_total_size")), FloatScalar(call, "iou_threshold", 0.5),
       FloatScalar(call, "score_threshold", -std::numeric_limits<double>::infinity())},
      {{"clip_boxes", Named(call, "clip_boxes").flag(true)},
       {"pad_per_class", Named(call, "pad_per_class").flag()}},
      {DType::kFloat32, DType::kFloat32, DType::kFloat32, DType::kInt32});
}

Value* Suppression(LayerCall& call, Value* boxes) {
  return call.Tf(
      "NonMaxSuppressionV3",
      {boxes, Named(call, "scores").tensor(), Int32Scalar(call, Named(call, "max_output_size")),
       FloatScalar(call, "iou_threshold", 0.5),
       FloatScalar(call, "score_threshold", -std::numeric_limits<double>::infinity())},
      {}, DType::kInt32);
}

}  // namespace

void RegisterImageCalls(Registry& registry) {
  const auto add = [&](const OpNames& ops, auto transform) {
    AddLayer(registry, ops, [transform](LayerCall& call) {
      return OnImageBatch(call, [&](Value* x) { return transform(call, x); });
    });
  };
  add("tf.image.resize",
      [](LayerCall& call, Value* x) { return ResizedByMethod(call, x, WantedSize(call, x)); });
  add("tf.image.resize_with_crop_or_pad", CroppedOrPadded);
  add("tf.image.resize_with_pad", ResizedAndPadded);
  add("tf.image.central_crop", CentralCropCall);
  add("tf.compat.v1.image.resize_images", OldResizeByNumber);
  add("tf.compat.v1.image.resize_bicubic",
      [](LayerCall& call, Value* x) { return OldResizeCall(call, x, "ResizeBicubic"); });
  add("tf.compat.v1.image.resize_bilinear",
      [](LayerCall& call, Value* x) { return OldResizeCall(call, x, "ResizeBilinear"); });
  add("tf.compat.v1.image.resize_nearest_neighbor",
      [](LayerCall& call, Value* x) { return OldResizeCall(call, x, "ResizeNearestNeighbor"); });
  add({"tf.image.crop_to_bounding_box", "tf.image.pad_to_bounding_box"}, BoundingBoxCall);
  add({"tf.image.flip_left_right", "tf.image.flip_up_down"}, [](LayerCall& call, Value* x) {
    return Reversed(call.builder(), x, {call.op().ends_with("right") ? 2 : 1});
  });
  add("tf.image.rot90", [](LayerCall& call, Value* x) {
    return QuarterTurns(call.builder(), x, Named(call, "k").integer(1), 1, 2);
  });
  add("tf.image.sobel_edges", SobelGradients);
  add("tf.image.transpose",
      [](LayerCall& call, Value* x) { return SwappedAxes(call.builder(), x, 1, 2); });
  AddCall(registry, "tf.image.extract_patches", [](LayerCall& call, Value* x) {
    return call.Tf("ExtractImagePatches", {x},
                   {{"ksizes", Named(call, "sizes").integers()},
                    {"padding", Named(call, "padding").text()},
                    {"rates", Named(call, "rates").integers()},
                    {"strides", Named(call, "strides").integers()}});
  });
  AddCall(registry, "tf.image.crop_and_resize", CropAndResizeCall);
  AddCall(registry, "tf.image.combined_non_max_suppression", CombinedSuppression);
  AddCall(registry, "tf.image.non_max_suppression", Suppression);
}

}  // namespace tf2onnx::functions
