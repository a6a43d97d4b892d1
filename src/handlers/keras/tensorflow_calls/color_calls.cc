// The functions of tf.image that change pixels' values.

#include <array>

#include "handlers/keras/functions/images.h"
#include "handlers/keras/functions/losses.h"
#include "handlers/keras/functions/reductions.h"
#include "handlers/keras/functions/unary.h"
#include "handlers/keras/tensorflow_calls/arguments.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx::functions {
namespace {

// What stands for white in an image of integers.
double BrightestLevel(DType dtype) {
  return std::ldexp(1, static_cast<int>(8 * SizeOf(dtype)) - (IsSigned(dtype) ? 1 : 0)) - 1;
}

Value* Rescaled(const LayerCall& call, Value* x, DType dtype, bool saturates) {
  Builder& b = call.builder();
  const DType from = x->dtype();
  if (from == dtype || (IsFloat(from) && IsFloat(dtype))) return CastTo(call, x, dtype);
  if (IsInteger(from) && IsFloat(dtype)) return b.Mul(b.Cast(x, dtype), 1 / BrightestLevel(from));
  if (!IsFloat(from) || !IsInteger(dtype))
    FailUnsupported("it can't rescale ", NameOf(from), " to ", NameOf(dtype));
  Value* levels = b.Mul(x, BrightestLevel(dtype) + 0.5);
  return saturates ? Saturated(call, levels, dtype) : CastTo(call, levels, dtype);
}

Value* StandardizedImages(LayerCall& call, Value* images) {
  Builder& b = call.builder();
  RequireRank(images, 3);
  Value* x = CastTo(call, images, DType::kFloat32);
  const int64_t rank = x->rank();
  const Values moments = Reducer{call, Iota(rank - 3, rank), true}.Moments(x);
  Value* least = call.Tf("Rsqrt", {b.Cast(SizeBetween(b, x, rank - 3, rank), DType::kFloat32)});
  return b.Div(b.Sub(x, moments[0]), b.Max(b.Op("Sqrt", {moments[1]}), least));
}

// These compute in floats from 0 to 1, and give the image's own type.
void AddAdjustments(Registry& registry) {
  const auto add = [&](const char* op, auto adjust) {
    AddCall(registry, op, [adjust](LayerCall& call, Value* x) {
      Value* adjusted = adjust(call, Rescaled(call, x, DType::kFloat32, false));
      return Rescaled(call, adjusted, x->dtype(), true);
    });
  };
  const auto twin = [](const char* op, const char* amount) {
    return [op, amount](LayerCall& call, Value* x) {
      return call.Tf(op, {x, InTypeOf(call, Named(call, amount), x)});
    };
  };
  add("tf.image.adjust_brightness", twin("AddV2", "delta"));
  add("tf.image.adjust_contrast", twin("AdjustContrastv2", "contrast_factor"));
  add("tf.image.adjust_hue", twin("AdjustHue", "delta"));
  add("tf.image.adjust_saturation", twin("AdjustSaturation", "saturation_factor"));
  add("tf.image.adjust_gamma", [](LayerCall& call, Value* x) {
    Builder& b = call.builder();
    return b.Mul(b.Binary("Pow", x, Named(call, "gamma").number(1)), Named(call, "gain").number(1));
  });
  add("tf.image.rgb_to_grayscale", Luminance);
}

void AddColorMatrix(Registry& registry, const char* op, const std::array<double, 9>& matrix) {
  AddCall(registry, op, [matrix](LayerCall& call, Value* x) {
    Builder& b = call.builder();
    if (!IsFloat(x->dtype())) FailInvalid("it takes only floats");
    return b.Op(
        "MatMul",
        {x, b.Constant(Tensor::FromDoubles(x->dtype(), {3, 3}, {matrix.begin(), matrix.end()}))});
  });
}

}  // namespace

void RegisterColorCalls(Registry& registry) {
  AddAdjustments(registry);
  AddCall(registry, "tf.image.convert_image_dtype", [](LayerCall& call, Value* x) {
    return Rescaled(call, x, Named(call, "dtype").dtype(x->dtype()),
                    Named(call, "saturate").flag());
  });
  registry.Limit("tf.image.convert_image_dtype", "not between two types of integers");
  AddCall(registry, "tf.image.grayscale_to_rgb", [](LayerCall& call, Value* x) {
    return call.builder().Concat({x, x, x}, NormalizeAxis(-1, x->rank()));
  });
  AddCall(registry, "tf.image.hsv_to_rgb",
          [](LayerCall& call, Value* x) { return call.Tf("HSVToRGB", {x}); });
  AddCall(registry, "tf.image.rgb_to_hsv",
          [](LayerCall& call, Value* x) { return call.Tf("RGBToHSV", {x}); });
  AddColorMatrix(registry, "tf.image.rgb_to_yuv",
                 {0.299, -0.14714119, 0.61497538, 0.587, -0.28886916, -0.51496512, 0.114,
                  0.43601035, -0.10001026});
  AddColorMatrix(registry, "tf.image.yuv_to_rgb",
                 {1, 1, 1, 0, -0.394642334, 2.03206185, 1.13988303, -0.58062185, 0});
  AddCall(registry, "tf.image.per_image_standardization", StandardizedImages);
  AddLayer(registry, "tf.image.psnr", [](LayerCall& call) {
    Values x = Alike(call, {call.argument(0, "a"), Named(call, "b")});
    const double scale = IsInteger(x[0]->dtype()) ? BrightestLevel(x[0]->dtype()) : 1;
    for (Value*& image : x) image = Rescaled(call, image, DType::kFloat32, false);
    return PeakRatio(call, x[0], x[1], NormalizeAxes({-3, -2, -1}, x[0]->rank()),
                     Named(call, "max_val").number() / scale);
  });
}

}  // namespace tf2onnx::functions
