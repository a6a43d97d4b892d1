// Layers that move, repeat, add or drop elements.

#include "handlers/keras/families.h"
#include "handlers/keras/image_layout.h"
#include "handlers/keras/resizing.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

Value* WithBatchAxis(LayerCall& call) {
  Value* x = call.input();
  if (x->rank() == 0) FailInvalid("its input has no batch axis");
  return x;
}

Value* FlattenLayer(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = WithBatchAxis(call);
  if (ImageLayout(call).has_channels_first() && x->rank() > 2)
    x = b.Transpose(x, ToChannelsLast(x->rank()));
  return b.Reshape(x, b.Concat({b.Sizes(x, {0}), SizeBetween(b, x, 1, x->rank())}));
}

Value* ReshapeLayer(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = WithBatchAxis(call);
  const Argument target = call.setting("target_shape");
  Ints sizes;
  for (const Argument& size : target.items()) sizes.push_back(size.integer(-1));
  Ints known = sizes;
  if (std::erase_if(known, [](int64_t size) { return size < 0; }) > 1 ||
      std::ssize(sizes) >= kMaxRank)
    target.Reject("a shape with at most one free size");
  // With a free batch, the runtime could not work that size out for an empty one.
  const Dim rest = ElementCount(known) > 0
                       ? ElementCount(Dims(x->dims().begin() + 1, x->dims().end()))
                             .DividedExactlyBy(ElementCount(known))
                       : Dim();
  std::ranges::replace_if(
      sizes, [](int64_t size) { return size < 0; }, rest.is_static() ? rest.value() : -1);
  return b.Reshape(x, b.Concat({b.Sizes(x, {0}), b.Vector(sizes)}));
}

Value* PermuteLayer(LayerCall& call) {
  Value* x = call.input();
  Ints order = call.setting("dims").integers();
  order.insert(order.begin(), 0);
  if (!IsPermutation(order) || std::ssize(order) != x->rank())
    call.setting("dims").Reject("an order of the input's axes");
  return call.builder().Transpose(x, order);
}

Value* RepeatVectorLayer(LayerCall& call) {
  Builder& b = call.builder();
  const int64_t count = call.setting("n").integer();
  if (count < 0) call.setting("n").Reject("0 or more");
  return b.Expand(b.Unsqueeze(b.Refine(call.input(), Dims(2)), {1}), b.Vector({1, count, 1}));
}

// What is added or dropped at the beginnings, and at the ends.
std::pair<Ints, Ints> SidesOf(const Argument& setting, int64_t axes) {
  std::vector<Argument> pairs =
      axes == 1 || setting.is_number() ? std::vector(axes, setting) : setting.items();
  if (std::ssize(pairs) != axes) setting.Reject("one pair for each spatial axis");
  std::pair<Ints, Ints> sides;
  for (const Argument& pair : pairs) {
    const Ints both = pair.integers(2, 0);
    if (std::ranges::min(both) < 0) setting.Reject("0 or more");
    sides.first.push_back(both[0]);
    sides.second.push_back(both[1]);
  }
  return sides;
}

Value* ZeroPaddingLayer(LayerCall& call) {
  Builder& b = call.builder();
  const ImageLayout layout(call);
  const auto [before, after] = SidesOf(call.setting("padding"), layout.spatial_count());
  return layout.Restored(
      PaddedFrom(b, layout.ChannelsLast(call.input()), 1, b.Vector(before), b.Vector(after)));
}

Value* CroppingLayer(LayerCall& call) {
  Builder& b = call.builder();
  const ImageLayout layout(call);
  auto [begins, ends] = SidesOf(call.setting("cropping"), layout.spatial_count());
  for (int64_t& end : ends) end = end == 0 ? std::numeric_limits<int64_t>::max() : -end;
  return layout.Restored(b.Slice(layout.ChannelsLast(call.input()), b.Vector(begins),
                                 b.Vector(ends), layout.SpatialAxes()));
}

Value* Interpolated(LayerCall& call, Value* x, const Ints& factors, const std::string& method) {
  Builder& b = call.builder();
  const Argument centers = call.setting("pixel_centers");
  if (centers.json() == "unknown" && method != "nearest")
    FailUnsupported(
        "files of its Keras don't say whether it samples at the pixels' centers; set its "
        "pixel_centers to \"half\" (TensorFlow 2) or \"corner\" (TensorFlow 1) with --patch");
  Value* sizes = b.Cast(b.Mul(b.Sizes(x, {1, 2}), b.Vector(factors)), DType::kInt32);
  Value* y = method == "bilinear" && centers.one_of({"half", "corner"}) == "corner"
                 ? call.Tf("ResizeBilinear", {x, sizes}, {}, DType::kFloat32)
                 : ResizeImages(call, x, sizes, method, false);
  return call.is_keras3() && IsFloat(x->dtype()) ? b.Cast(y, x->dtype()) : y;
}

Value* UpSamplingLayer(LayerCall& call) {
  const ImageLayout layout(call);
  const Ints factors = layout.Sizes("size", 2);
  Value* x = layout.ChannelsLast(call.input());
  if (layout.spatial_count() == 2) {
    const std::string method = call.setting("interpolation")
                                   .one_of({"nearest", "bilinear", "bicubic", "area", "gaussian",
                                            "lanczos3", "lanczos5", "mitchellcubic"});
    return layout.Restored(Interpolated(call, x, factors, method));
  }
  for (const int64_t axis : layout.SpatialAxes())
    x = RepeatedAlong(call.builder(), x, axis, factors[axis - 1]);
  return layout.Restored(x);
}

Value* StepsAsBatch(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = call.input();
  if (x->rank() < 2) FailInvalid("its input has no axis for the steps");
  return b.Reshape(x, b.Concat({SizeBetween(b, x, 0, 2), b.Sizes(x, Iota(2, x->rank()))}));
}

// The loader has run the inner layer on all steps as one batch. The second argument is the
// wrapper's own input.
Value* TimeDistributedLayer(LayerCall& call) {
  Builder& b = call.builder();
  Value* y = call.argument(0, "results").tensor();
  Value* x = call.argument(1, "inputs").tensor();
  if (x->rank() < 2 || y->rank() < 1) FailInvalid("its input has no axis for the steps");
  return b.Reshape(y, b.Concat({b.Sizes(x, {0, 1}), b.Sizes(y, Iota(1, y->rank()))}));
}

Value* MaskOfSteps(LayerCall& call) {
  Value* mask = call.input();
  return mask->rank() <= 2 ? mask
                           : call.Tf("Any", {mask, call.builder().Vector(Iota(2, mask->rank()))});
}

}  // namespace

void RegisterKerasReshaping(Registry& registry) {
  AddLayer(registry, "Flatten", FlattenLayer);
  AddLayer(registry, "Permute", PermuteLayer);
  AddLayer(registry, "RepeatVector", RepeatVectorLayer);
  AddLayer(registry, "Reshape", ReshapeLayer);
  AddLayer(registry, {"Cropping1D", "Cropping2D", "Cropping3D"}, CroppingLayer);
  AddLayer(registry, {"UpSampling1D", "UpSampling2D", "UpSampling3D"}, UpSamplingLayer);
  AddLayer(registry, {"ZeroPadding1D", "ZeroPadding2D", "ZeroPadding3D"}, ZeroPaddingLayer);
  AddLayer(registry, "TimeDistributed", TimeDistributedLayer);
  AddLayer(registry, kStepsAsBatch, StepsAsBatch);
  AddLayer(registry, kMaskOfSteps, MaskOfSteps);
}

}  // namespace tf2onnx
