// Filters that treat each channel alike.

#include "base/limits.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/images.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "handlers/keras/functions/reductions.h"

namespace tf2onnx::functions {
namespace {

// `taps` is [height, width, 1, filters].
Value* EachChannelFiltered(const LayerCall& call, Value* x, Value* taps,
                           const std::string& padding) {
  Builder& b = call.builder();
  Value* kernel = call.Tf("Tile", {b.Cast(taps, x->dtype()), b.Vector({1, 1, FixedSize(x, 3), 1})});
  return call.Tf("DepthwiseConv2dNative", {x, kernel},
                 {{"padding", padding}, {"strides", Ints{1, 1, 1, 1}}});
}

Value* GaussianTaps(Builder& b, int64_t count, double sigma) {
  if (count < 1 || count > kMostUnrolledSteps) FailUnsupported("its filter has ", count, " rows");
  std::vector<double> taps;
  double total = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double distance = static_cast<double>(2 * i + 1 - count) / 2 / sigma;
    total += taps.emplace_back(std::exp(-distance * distance / 2));
  }
  for (double& tap : taps) tap /= total;
  return b.Constant(Tensor::FromDoubles(DType::kFloat64, {count}, taps));
}

Value* OuterTaps(Builder& b, Value* rows, Value* columns, const Ints& size) {
  return b.Reshape(b.Mul(b.Unsqueeze(rows, {1}), columns), Ints{size[0], size[1], 1, 1});
}

Value* Blurred(LayerCall& call, Value* x) {
  Builder& b = call.builder();
  const Ints size = call.setting("kernel_size").integers(2, 3);
  const std::vector<Argument> sigmas = call.setting("sigma").items();
  if (sigmas.size() != 2) call.setting("sigma").Reject("two numbers");
  Value* rows = GaussianTaps(b, size[0], sigmas[0].number());
  Value* columns = GaussianTaps(b, size[1], sigmas[1].number());
  // Before 3.16, Keras builds the filter the other way round, and only reshapes it.
  if (!call.version().IsAtLeast(3, 16)) std::swap(rows, columns);
  return EachChannelFiltered(call, x, OuterTaps(b, rows, columns, size), "SAME");
}

Value* StructuralSimilarity(LayerCall& call) {
  Builder& b = call.builder();
  Value* given = call.argument(0, "image1").tensor();
  Value* x = AsFloat(call, AsImageBatch(call, call.argument(0, "image1")));
  Value* y = b.Cast(AsImageBatch(call, call.argument(1, "image2")), x->dtype());
  const int64_t size = call.setting("filter_size").integer(11);
  Value* taps = GaussianTaps(b, size, call.setting("filter_sigma").number(1.5));
  const auto local_mean = [&](Value* values) {
    return EachChannelFiltered(call, values, OuterTaps(b, taps, taps, {size, size}), "VALID");
  };
  const auto ratio = [&](Value* product, Value* squares, double k) {
    const double damping = std::pow(k * call.setting("max_val").number(1), 2);
    return b.Div(b.Add(b.Mul(product, 2), damping), b.Add(squares, damping));
  };
  const auto sum_of_squares = [&](Value* u, Value* v) { return b.Add(b.Mul(u, u), b.Mul(v, v)); };
  const Values means = {local_mean(x), local_mean(y)};
  Value* product = b.Mul(means[0], means[1]);
  Value* squares = sum_of_squares(means[0], means[1]);
  Value* brightness = ratio(product, squares, call.setting("k1").number(0.01));
  Value* structure =
      ratio(b.Sub(local_mean(b.Mul(x, y)), product),
            b.Sub(local_mean(sum_of_squares(x, y)), squares), call.setting("k2").number(0.03));
  return b.Cast(Reducer{call, Iota(given->rank() - 3, 4)}("Mean", b.Mul(brightness, structure)),
                given->dtype());
}

}  // namespace

Value* SobelGradients(const LayerCall& call, Value* images) {
  Builder& b = call.builder();
  Value* taps = b.Constant(Tensor::FromDoubles(
      DType::kFloat64, {3, 3, 1, 2}, {-1, -1, -2, 0, -1, 1, 0, -2, 0, 0, 0, 2, 1, -1, 2, 0, 1, 1}));
  Value* widths = b.Reshape(b.Vector({0, 0, 1, 1, 1, 1, 0, 0}), Ints{4, 2});
  Value* padded = call.Tf("MirrorPad", {images, widths}, {{"mode", std::string("REFLECT")}});
  return b.Reshape(EachChannelFiltered(call, padded, taps, "VALID"),
                   b.Concat({b.ShapeOf(images), b.Vector({2})}));
}

void RegisterImageFilters(Registry& registry) {
  AddLayer(registry, "ops.GaussianBlur", [](LayerCall& call) {
    return OnImageBatch(call, [&](Value* x) { return Blurred(call, x); });
  });
  AddLayer(registry, "ops.SobelEdges", [](LayerCall& call) {
    return OnImageBatch(call, [&](Value* x) { return SobelGradients(call, x); });
  });
  AddLayer(registry, "ops.SSIM", StructuralSimilarity);
}

}  // namespace tf2onnx::functions
