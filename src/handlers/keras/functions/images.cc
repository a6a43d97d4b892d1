// Colors, crops and pads of images.

#include "handlers/keras/functions/images.h"

#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "handlers/keras/functions/shaping.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx::functions {
namespace {

bool HasChannelsFirst(LayerCall& call) {
  return call.setting("data_format").one_of({"channels_last", "channels_first"}) ==
         "channels_first";
}

// What is added to or taken from both ends of the height and the width, as two vectors. Of an
// axis's two amounts and its target size, one follows from the others.
std::pair<Value*, Value*> Margins(LayerCall& call, Value* x, bool grows) {
  Builder& b = call.builder();
  const auto amount = [&](const char* side) {
    return call.setting(absl::StrCat(side, grows ? "_padding" : "_cropping"));
  };
  Values begins;
  Values ends;
  for (const int64_t axis : {1, 2}) {
    const Argument begin = amount(axis == 1 ? "top" : "left");
    const Argument end = amount(axis == 1 ? "bottom" : "right");
    const Argument target = call.setting(axis == 1 ? "target_height" : "target_width");
    const auto rest = [&](const Argument& other) {
      return b.Sub(b.Mul(b.Sub(target.integer(), b.Sizes(x, {axis})), grows ? 1 : -1),
                   other.integer());
    };
    begins.push_back(begin.is_none() ? rest(end) : b.Vector({begin.integer()}));
    ends.push_back(end.is_none() ? rest(begin) : b.Vector({end.integer()}));
  }
  return {b.Concat(begins), b.Concat(ends)};
}

Value* PaddedImages(LayerCall& call, Value* x) {
  Builder& b = call.builder();
  const auto [begins, ends] = Margins(call, x, true);
  return PaddedFrom(b, x, 1, begins, ends);
}

Value* CroppedImages(LayerCall& call, Value* x) {
  Builder& b = call.builder();
  const auto [begins, ends] = Margins(call, x, false);
  return b.Slice(x, begins, b.Sub(b.Sizes(x, {1, 2}), ends), {1, 2});
}

Value* Grayscale(LayerCall& call, Value* x) {
  if (x->dim(3).Is(1)) return x;
  if (!IsFloat(x->dtype()) && !call.version().IsAtLeast(3, 4))
    FailUnsupported("before Keras 3.4 it rescales integers; give it floats");
  return CastTo(call, Luminance(call, AsFloat(call, x)), x->dtype());
}

}  // namespace

Value* AsImageBatch(LayerCall& call, const Argument& images, int64_t spatial_axes) {
  Builder& b = call.builder();
  const int64_t rank = spatial_axes + 2;
  Value* x = images.tensor();
  if (x->rank() != rank && x->rank() != rank - 1) images.Reject("one image, or a batch of them");
  x = WithRankAtLeast(b, x, rank);
  return HasChannelsFirst(call) ? b.Transpose(x, ToChannelsLast(rank)) : x;
}

Value* OnImageBatch(LayerCall& call, const std::function<Value*(Value*)>& transform,
                    int64_t spatial_axes) {
  Builder& b = call.builder();
  const Argument images = call.argument(0, "images");
  Value* result = transform(AsImageBatch(call, images, spatial_axes));
  if (HasChannelsFirst(call)) result = MovedAxes(b, result, {spatial_axes + 1}, {1});
  return images.tensor()->rank() == spatial_axes + 1 ? b.Squeeze(result, {0}) : result;
}

Value* Luminance(const LayerCall& call, Value* images) {
  Builder& b = call.builder();
  return b.Op(
      "MatMul",
      {images, b.Constant(Tensor::FromDoubles(images->dtype(), {3, 1}, {0.2989, 0.587, 0.114}))});
}

void RegisterImages(Registry& registry) {
  const auto add = [&](const OpNames& ops, Value* (*transform)(LayerCall&, Value*)) {
    AddLayer(registry, ops, [transform](LayerCall& call) {
      return OnImageBatch(call, [&](Value* x) { return transform(call, x); });
    });
  };
  add("ops.CropImages", CroppedImages);
  add({"ops.HSVToRGB", "ops.RGBToHSV"},
      [](LayerCall& call, Value* x) { return call.Tf(ClassOf(call), {x}); });
  add("ops.PadImages", PaddedImages);
  add("ops.RGBToGrayscale", Grayscale);
}

}  // namespace tf2onnx::functions
