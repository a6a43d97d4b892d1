#include "handlers/keras/convolutions.h"

#include "base/checked_math.h"
#include "handlers/keras/activations.h"
#include "handlers/keras/families.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx {
namespace {

Attributes SlidingAttributes(const ImageLayout& layout, const Sliding& sliding) {
  Attributes attributes = layout.WindowAttributes(sliding.strides, sliding.padding);
  attributes.Set("dilations", ForImage(sliding.dilations));
  return attributes;
}

Value* KernelForImage(Builder& b, const ImageLayout& layout, Value* kernel) {
  return layout.spatial_count() == 1 ? b.Unsqueeze(kernel, {0}) : kernel;
}

// Keras 2 also takes further batch axes in front.
Value* OverBatchAxes(LayerCall& call, const ImageLayout& layout,
                     const std::function<Value*(Value*)>& layer) {
  Builder& b = call.builder();
  Value* x = call.input();
  const int64_t batch_axes = x->has_rank() ? x->rank() - layout.spatial_count() - 1 : 1;
  if (batch_axes <= 1) return layout.Restored(layer(layout.ChannelsLast(x)));
  Value* merged = b.Reshape(
      x, b.Concat({SizeBetween(b, x, 0, batch_axes), b.Sizes(x, Iota(batch_axes, x->rank()))}));
  Value* y = layout.Restored(layer(layout.ChannelsLast(merged)));
  return b.Reshape(y, b.Concat({b.Sizes(x, Iota(0, batch_axes)), b.Sizes(y, Iota(1, y->rank()))}));
}

Value* ConvLayer(LayerCall& call) {
  const ImageLayout layout(call);
  const Sliding sliding(call, layout);
  const int64_t groups = call.setting("groups").integer(1);
  Value* kernel =
      call.weight("kernel", sliding.KernelShape(Dim(), call.setting("filters").integer()));
  return OverBatchAxes(call, layout, [&](Value* x) {
    const Dim channels = kernel->dim(-2) * groups;
    if (groups < 1 || !Compatible(Dims{x->dim(-1)}, Dims{channels}))
      FailInvalid("its kernel ", ToString(kernel->type.shape), " does not fit ", ToString(x->type));
    x = call.builder().RefineAxis(x, x->rank() - 1, channels);
    return WithBiasAndActivation(call, Convolved(call, layout, sliding, x, kernel));
  });
}

// Also the first half of a separable one.
Value* DepthwiseLayer(LayerCall& call) {
  const ImageLayout layout(call);
  const Sliding sliding(call, layout);
  if (call.setting("groups").integer(1) != 1) call.setting("groups").Reject("1");
  Value* x = layout.ChannelsLast(call.input());
  const Dims shape = sliding.KernelShape(x->dim(-1), call.setting("depth_multiplier").integer(1));
  Value* y =
      Convolved(call, layout, sliding, x, call.weight("depthwise_kernel", shape), "Depthwise");
  if (call.op().starts_with("Separable")) {
    Sliding point = sliding.InPlace();
    std::ranges::fill(point.kernel, 1);
    const Dims mixing = point.KernelShape(y->dim(-1), call.setting("filters").integer());
    y = Convolved(call, layout, point, y, call.weight("pointwise_kernel", mixing));
  }
  return layout.Restored(WithBiasAndActivation(call, y));
}

Value* TransposedLayer(LayerCall& call) {
  Builder& b = call.builder();
  const ImageLayout layout(call);
  const Sliding sliding(call, layout);
  if (call.setting("groups").integer(1) != 1) call.setting("groups").Reject("1");
  if (sliding.padding == "causal") call.setting("padding").Reject("valid or same");
  Value* x = layout.ChannelsLast(call.input());
  const int64_t filters = call.setting("filters").integer();
  Value* kernel = call.weight("kernel", sliding.KernelShape(filters, x->dim(-1)));
  // Each size of the result is the input's times the stride, plus this.
  Ints surplus;
  const Argument output_padding = call.setting("output_padding");
  for (int64_t i = 0; i < layout.spatial_count(); ++i) {
    const int64_t extent = (sliding.kernel[i] - 1) * sliding.dilations[i] + 1;
    const bool is_same = sliding.padding == "same";
    if (output_padding.is_none()) {
      surplus.push_back(is_same ? 0 : std::max<int64_t>(extent - sliding.strides[i], 0));
    } else {
      surplus.push_back((is_same ? extent % 2 : extent) - sliding.strides[i] +
                        output_padding.integers(layout.spatial_count(), 0)[i]);
    }
  }
  Value* sizes =
      b.Add(b.Mul(b.Sizes(x, layout.SpatialAxes()), b.Vector(sliding.strides)), b.Vector(surplus));
  Values shape = {b.Sizes(x, {0}), sizes, b.Vector({filters})};
  if (layout.spatial_count() == 1) shape.insert(shape.begin() + 1, b.Vector({1}));
  Value* y = call.Tf(layout.spatial_count() == 3 ? "Conv3DBackpropInputV2" : "Conv2DBackpropInput",
                     {b.Cast(b.Concat(shape), DType::kInt32), KernelForImage(b, layout, kernel),
                      layout.AsImage(x)},
                     SlidingAttributes(layout, sliding), x->dtype());
  return layout.Restored(WithBiasAndActivation(call, layout.FromImage(y)));
}

// A convolution with a kernel of its own for each place: [places, window and channels, filters].
Value* LocallyConnectedLayer(LayerCall& call) {
  Builder& b = call.builder();
  const ImageLayout layout(call);
  const Sliding sliding(call, layout);
  if (call.setting("implementation").integer(1) != 1) call.setting("implementation").Reject("1");
  if (sliding.padding != "valid") call.setting("padding").Reject("valid");
  Value* x = layout.ChannelsLast(call.input());
  const std::optional<Ints> sizes = StaticSizes(Dims(x->dims().begin() + 1, x->dims().end()));
  if (!sizes) Fail(ErrorKind::kNotStatic, "the sizes of its input must be known");
  // From the last axis to the first, each becomes one of places and one within the window.
  Ints places(layout.spatial_count());
  Value* windows = x;
  for (int64_t i = layout.spatial_count() - 1; i >= 0; --i) {
    if ((*sizes)[i] < sliding.kernel[i]) FailInvalid("its kernel is larger than its input");
    places[i] = ((*sizes)[i] - sliding.kernel[i]) / sliding.strides[i] + 1;
    Value* starts = b.Mul(b.Iota(b.Vector({places[i]})), sliding.strides[i]);
    windows = b.Gather(
        windows, b.Add(b.Unsqueeze(starts, {1}), b.Iota(b.Vector({sliding.kernel[i]}))), 1 + i);
  }
  Ints order;
  for (const int64_t axis : layout.SpatialAxes()) order.push_back(2 * axis - 1);
  order.push_back(0);
  for (const int64_t axis : layout.SpatialAxes()) order.push_back(2 * axis);
  order.insert(layout.has_channels_first() ? order.end() - layout.spatial_count() : order.end(),
               windows->rank() - 1);
  const int64_t depth = CheckedMul(ElementCount(sliding.kernel), sizes->back());
  const int64_t filters = call.setting("filters").integer();
  Value* kernel = call.weight("kernel", Dims{ElementCount(places), depth, filters});
  Value* batch = b.Sizes(x, {0});
  windows = b.Reshape(b.Transpose(windows, order),
                      b.Concat({b.Vector({ElementCount(places)}), batch, b.Vector({depth})}));
  places.push_back(filters);
  Value* y = layout.Restored(b.Reshape(b.Transpose(b.Op("MatMul", {windows, kernel}), {1, 0, 2}),
                                       b.Concat({batch, b.Vector(places)})));
  call.Ignore({"use_bias"});
  // With channels first, Keras reshapes the bias and does not transpose it.
  if (call.has_weight("bias"))
    y = b.Add(y, b.Reshape(call.weight("bias", ToDims(places)), b.Sizes(y, Iota(1, y->rank()))));
  return Activate(call, call.setting("activation"), y);
}

}  // namespace

Sliding::Sliding(LayerCall& call, const ImageLayout& layout)
    : kernel(layout.Sizes("kernel_size")),
      strides(layout.Sizes("strides")),
      dilations(layout.Sizes("dilation_rate")),
      padding(call.setting("padding").one_of({"valid", "same", "causal"})) {
  if (padding == "causal" && layout.spatial_count() != 1)
    call.setting("padding").Reject("valid or same");
}

Dims Sliding::KernelShape(const Dim& inputs, const Dim& outputs) const {
  Dims shape = ToDims(kernel);
  shape.insert(shape.end(), {inputs, outputs});
  return shape;
}

Sliding Sliding::InPlace() const {
  Sliding same = *this;
  same.strides = same.dilations = Ints(kernel.size(), 1);
  same.padding = "same";
  return same;
}

Value* Convolved(const LayerCall& call, const ImageLayout& layout, const Sliding& sliding, Value* x,
                 Value* kernel, std::string_view op) {
  Builder& b = call.builder();
  x = b.Cast(x, kernel->dtype());
  if (sliding.padding == "causal")
    x = b.Pad(x, b.Vector({0, (sliding.kernel[0] - 1) * sliding.dilations[0], 0, 0, 0, 0}));
  const char* twin = op == "Depthwise"             ? "DepthwiseConv2dNative"
                     : layout.spatial_count() == 3 ? "Conv3D"
                                                   : "Conv2D";
  return layout.FromImage(call.Tf(twin, {layout.AsImage(x), KernelForImage(b, layout, kernel)},
                                  SlidingAttributes(layout, sliding)));
}

void RegisterKerasConvolutions(Registry& registry) {
  AddLayer(registry, {"Conv1D", "Conv2D", "Conv3D"}, ConvLayer);
  AddLayer(registry, {"DepthwiseConv1D", "DepthwiseConv2D", "SeparableConv1D", "SeparableConv2D"},
           DepthwiseLayer);
  AddLayer(registry, {"Conv1DTranspose", "Conv2DTranspose", "Conv3DTranspose"}, TransposedLayer);
  AddLayer(registry, {"LocallyConnected1D", "LocallyConnected2D"}, LocallyConnectedLayer);
  registry.Limit({"LocallyConnected1D", "LocallyConnected2D"}, "only implementation 1");
}

}  // namespace tf2onnx
