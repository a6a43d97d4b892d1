// Resizing, CenterCrop and RandomCrop.
#include "base/limits.h"
#include "handlers/keras/preprocessing/parts.h"
#include "handlers/keras/resizing.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

// Brings a batch of channels-last images to the layer's `height` and `width`. Sizes are int64
// vectors of these two, which fold where the image's are known.
class ImageFitter {
 public:
  explicit ImageFitter(LayerCall& call)
      : call_(call),
        b_(call.builder()),
        target_{SizeSetting(call.setting("height"), kLongestIndexList),
                SizeSetting(call.setting("width"), kLongestIndexList)} {}

  Value* target() const { return b_.Vector(target_); }
  Value* SizesOf(Value* images) const { return b_.Sizes(images, {1, 2}); }

  // The largest part of the image that has the target's aspect ratio.
  Value* InnerSizes(Value* images) const {
    return b_.Max(b_.Min(SizesOf(images), SizesFromOtherAxis(images)), 1);
  }

  Value* MarginsAround(Value* images, Value* sizes) const {
    return DividedSizes(b_, b_.Sub(SizesOf(images), sizes), {2, 2});
  }

  Value* Cropped(Value* images, Value* corner, Value* sizes) const {
    return b_.Slice(images, corner, b_.Add(corner, sizes), {1, 2});
  }

  Value* CroppedAtCenter(Value* images, Value* sizes) const {
    return Cropped(images, MarginsAround(images, sizes), sizes);
  }

  Value* PaddedToRatio(Value* images, double fill) const {
    Value* lacking = b_.Max(b_.Sub(SizesFromOtherAxis(images), SizesOf(images)), 0);
    Value* margins = DividedSizes(b_, lacking, {2, 2});
    return PaddedFrom(b_, images, 1, margins, margins, b_.Scalar(images->dtype(), fill));
  }

  Value* Resized(Value* images) const { return ResizeImages(call_, images, target(), "bilinear"); }

  // Keras's smart_resize().
  Value* CroppedAndResized(Value* images) const {
    return Resized(CroppedAtCenter(images, InnerSizes(images)));
  }

  bool KnownToCover(const Value* images) const {
    const std::optional<Ints> sizes = StaticSizes(Pick(images->dims(), {1, 2}));
    return sizes && (*sizes)[0] >= target_[0] && (*sizes)[1] >= target_[1];
  }

 private:
  Value* AsFloats(Value* sizes) const { return b_.Cast(sizes, DType::kFloat32); }

  // The height that the target's aspect ratio gives to the image's width, and the other way round.
  Value* SizesFromOtherAxis(Value* images) const {
    Value* products = AsFloats(b_.Mul(b_.Sizes(images, {2, 1}), target()));
    return b_.Int64(b_.Div(products, AsFloats(b_.Vector({target_[1], target_[0]}))));
  }

  LayerCall& call_;
  Builder& b_;
  Ints target_;
};

// From 3.6 on, Resizing rounds to an integer type and saturates. Before, it cut the fraction off.
Value* ResizedInTypeOfInput(const LayerCall& call, Value* resized, DType dtype) {
  Builder& b = call.builder();
  if (resized->dtype() != dtype && IsInteger(dtype) && call.version().IsAtLeast(3, 6)) {
    resized = b.Op("Round", {resized});
    if (SizeOf(dtype) <= 2) {
      resized = b.Clip(resized, LevelsOf(dtype).first, LevelsOf(dtype).second);
    } else if (IsUnsigned(dtype)) {
      resized = b.Max(resized, 0);
    }
  }
  return b.Cast(resized, dtype);
}

Value* ResizingLayer(LayerCall& call) {
  const ImageFitter fitter(call);
  const std::string method = call.setting("interpolation")
                                 .one_of({"bilinear", "nearest", "bicubic", "area", "lanczos3",
                                          "lanczos5", "gaussian", "mitchellcubic"});
  const bool crops = call.setting("crop_to_aspect_ratio").flag();
  const bool pads = call.setting("pad_to_aspect_ratio").flag();
  if (crops && pads) FailInvalid("it can't both crop and pad to the aspect ratio");
  call.setting("fill_mode").one_of({"constant"});
  const double fill = call.setting("fill_value").number(0);
  const bool antialias = call.setting("antialias").flag();
  const bool casts = !call.is_keras3() && call.version().IsAtLeast(2, 8);
  Value* x = casts && method == "nearest" ? ImagesInComputeType(call)
                                          : call.Autocast(NumbersAsGiven(call));
  Value* y = AsChannelsLastBatch(call, x, [&](Value* images) {
    if (crops) images = fitter.CroppedAtCenter(images, fitter.InnerSizes(images));
    if (pads) images = fitter.PaddedToRatio(images, fill);
    return ResizeImages(call, images, fitter.target(), method, antialias);
  });
  if (call.is_keras3()) return ResizedInTypeOfInput(call, y, x->dtype());
  if (!IsNumberOrBool(call.policy().compute)) FailUnsupported("its dtype must be one of numbers");
  return casts ? call.builder().Cast(y, call.policy().compute) : y;
}

Value* CenterCropLayer(LayerCall& call) {
  Builder& b = call.builder();
  const ImageFitter fitter(call);
  return AsChannelsLastBatch(call, ImagesInComputeType(call), [&](Value* images) {
    if (fitter.KnownToCover(images)) return fitter.CroppedAtCenter(images, fitter.target());
    // An image that is too small is enlarged. For any other, the resizing changes nothing.
    Value* spare = b.Reduce("ReduceMin", b.Sub(fitter.SizesOf(images), fitter.target()), {0}, true);
    Value* is_small = b.Less(spare, 0);
    Value* sizes = b.Where(is_small, fitter.InnerSizes(images), fitter.target());
    Value* resized = fitter.Resized(fitter.CroppedAtCenter(images, sizes));
    // Outside these versions, an enlarged image stays float32.
    const bool casts_back = call.version().IsAtLeast(2, 8) && !call.version().IsAtLeast(3, 6);
    return casts_back || is_small->constant() == nullptr ? b.Cast(resized, images->dtype())
                                                         : resized;
  });
}

// What it does at inference has changed three times.
Value* RandomCropLayer(LayerCall& call) {
  const KerasVersion& version = call.version();
  if (version.IsAtLeast(3, 8)) {
    call.Ignore({"bounding_box_format", "data_format", "height", "width"});
    return NumbersAsGiven(call);
  }
  if (!version.IsAtLeast(2, 7))
    FailUnsupported("the RandomCrop of Keras before 2.7 is not supported; export a SavedModel");
  const ImageFitter fitter(call);
  return AsChannelsLastBatch(call, ImagesInComputeType(call), [&](Value* images) {
    Value* resized = nullptr;
    if (version.IsAtLeast(3, 6)) {
      Value* corner = fitter.MarginsAround(images, fitter.InnerSizes(images));
      resized = fitter.Resized(fitter.Cropped(images, corner, fitter.target()));
    } else {
      resized = fitter.CroppedAndResized(images);
    }
    return version.IsAtLeast(2, 8) ? call.builder().Cast(resized, images->dtype()) : resized;
  });
}

}  // namespace

void RegisterKerasImageSizes(Registry& registry) {
  AddLayer(registry, "CenterCrop", CenterCropLayer);
  AddLayer(registry, "RandomCrop", RandomCropLayer);
  registry.Limit("RandomCrop", "from Keras 2.7");
  AddLayer(registry, "Resizing", ResizingLayer);
}

}  // namespace tf2onnx
