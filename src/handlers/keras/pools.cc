#include "absl/strings/match.h"
#include "base/checked_math.h"
#include "base/limits.h"
#include "handlers/keras/families.h"
#include "handlers/keras/image_layout.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx {
namespace {

bool TakesLargest(const LayerCall& call) { return absl::StrContains(call.op(), "Max"); }

Value* Pooled(const LayerCall& call, const ImageLayout& layout, Value* x, const Ints& window,
              const Ints& strides, std::string_view padding) {
  Attributes attributes = layout.WindowAttributes(strides, padding);
  attributes.Set("ksize", ForImage(window));
  const std::string op = absl::StrCat(TakesLargest(call) ? "MaxPool" : "AvgPool",
                                      layout.spatial_count() == 3 ? "3D" : "");
  return layout.FromImage(call.Tf(op, {layout.AsImage(x)}, attributes));
}

Value* PoolLayer(LayerCall& call) {
  const ImageLayout layout(call);
  const Ints window = layout.Sizes("pool_size", 2);
  const Ints strides = call.setting("strides").is_none() ? window : layout.Sizes("strides");
  return layout.Restored(Pooled(call, layout, layout.ChannelsLast(call.input()), window, strides,
                                call.setting("padding").one_of({"valid", "same"})));
}

Value* GlobalPoolLayer(LayerCall& call) {
  Builder& b = call.builder();
  const ImageLayout layout(call);
  Value* x = layout.ChannelsLast(call.input());
  const bool keeps_axes = call.setting("keepdims").flag();
  const auto reduced = [&](const char* op, Value* value) {
    return call.Tf(op, {value, b.Vector(layout.SpatialAxes())}, {{"keep_dims", keeps_axes}});
  };
  Value* mask =
      call.op() == "GlobalAveragePooling1D" ? call.argument(1, "mask").optional_tensor() : nullptr;
  Value* y = nullptr;
  if (mask == nullptr) {
    y = reduced(TakesLargest(call) ? "Max" : "Mean", x);
  } else {
    Value* counts = b.Unsqueeze(b.Cast(b.Refine(mask, Dims(2)), DType::kBool), {2});
    y = b.Div(reduced("Sum", b.Where(counts, x, 0)), reduced("Sum", b.Cast(counts, x->dtype())));
  }
  return keeps_axes ? layout.Restored(y) : y;
}

// Window i reaches from floor(i * size / count) to ceil((i + 1) * size / count). The shorter ones
// repeat their last element, with a weight of 0.
Value* PooledUnevenly(const LayerCall& call, Value* x, int64_t axis, int64_t count) {
  Builder& b = call.builder();
  const int64_t size = x->dim(axis).value();
  const int64_t longest = CeilDiv(size, count) + 1;
  if (CheckedMul(count, longest) > kLongestIndexList) FailUnsupported("its input is too long");
  Ints places;
  std::vector<double> weights;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t begin = i * size / count;
    const int64_t length = CeilDiv((i + 1) * size, count) - begin;
    for (int64_t j = 0; j < longest; ++j) {
      places.push_back(begin + std::min(j, length - 1));
      weights.push_back(j < length ? 1.0 / static_cast<double>(length) : 0);
    }
  }
  Ints shape = {count, longest};
  Value* windows = b.Gather(x, b.Constant(Tensor::FromInts(DType::kInt64, shape, places)), axis);
  if (TakesLargest(call)) return b.Reduce("ReduceMax", windows, {axis + 1}, false);
  shape.resize(windows->rank() - axis, 1);
  Value* shares = b.Constant(Tensor::FromDoubles(x->dtype(), shape, weights));
  return b.Reduce("ReduceSum", b.Mul(windows, shares), {axis + 1}, false);
}

Value* AdaptivePoolLayer(LayerCall& call) {
  const ImageLayout layout(call);
  Value* x = layout.ChannelsLast(call.input());
  const Ints counts = layout.Sizes("output_size");
  Ints window(counts.size(), 1);
  for (const int64_t axis : layout.SpatialAxes()) {
    const Dim& size = x->dim(axis);
    if (!size.is_static() || size.Is(0))
      Fail(ErrorKind::kNotStatic, "the sizes of its input must be known");
    if (size.value() % counts[axis - 1] == 0) {
      window[axis - 1] = size.value() / counts[axis - 1];
    } else {
      x = PooledUnevenly(call, x, axis, counts[axis - 1]);
    }
  }
  return layout.Restored(
      ElementCount(window) == 1 ? x : Pooled(call, layout, x, window, window, "valid"));
}

}  // namespace

void RegisterKerasPools(Registry& registry) {
  for (const char* kind : {"Average", "Max"}) {
    for (const char* axes : {"1D", "2D", "3D"}) {
      const std::string op = absl::StrCat(kind, "Pooling", axes);
      AddLayer(registry, op.c_str(), PoolLayer);
      AddLayer(registry, ("Global" + op).c_str(), GlobalPoolLayer);
      AddLayer(registry, ("Adaptive" + op).c_str(), AdaptivePoolLayer);
      registry.Limit(("Adaptive" + op).c_str(), "the spatial sizes must be static");
    }
  }
}

}  // namespace tf2onnx
