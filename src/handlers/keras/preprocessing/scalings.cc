// Rescaling and Normalization.
#include "handlers/keras/preprocessing/parts.h"
#include "onnx_ops/einsum_labels.h"

namespace tf2onnx {
namespace {

Value* FloatsToScale(LayerCall& call) {
  const DType dtype = call.policy().compute;
  if (!IsFloat(dtype)) FailUnsupported("its dtype must be one of floats, not ", NameOf(dtype));
  return call.builder().Cast(NumbersAsGiven(call), dtype);
}

// TensorFlow reads a Python float as float32, whatever it is then cast to.
Value* ScalingSetting(LayerCall& call, const char* key) {
  return call.builder().Cast(call.setting(key).tensor(DType::kFloat32), call.policy().compute);
}

Value* RescalingLayer(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FloatsToScale(call);
  Value* scale = ScalingSetting(call, "scale");
  // Keras 3 puts a vector along the channels of a global data format, which no file records. The
  // model can only have run with channels first if the vector does not fit the last axis.
  if (call.is_keras3() && scale->rank() == 1 && !scale->dim(0).Is(1) && x->rank() >= 3 &&
      !x->dim(-1).Is(1) && !Compatible(Dims{x->dim(-1)}, scale->dims())) {
    scale = b.Unsqueeze(scale, {1, 2});
  }
  Value* y = b.Mul(x, scale);
  const Argument offset = call.setting("offset");
  return offset.is_none() || offset.json() == 0 ? y : b.Add(y, ScalingSetting(call, "offset"));
}

// The mean or the variance, in a shape that broadcasts against `x`.
Value* NormalizationMoment(LayerCall& call, const char* name, const Value* x, const Ints& kept) {
  Builder& b = call.builder();
  const Argument given = call.setting(name);
  const Ints others = Without(Iota(0, x->rank()), kept);
  if (call.has_weight(name)) {
    Value* adapted = call.weight(name, Dims(kept.size()));
    return b.Unsqueeze(b.Cast(adapted, x->dtype()), others);
  }
  Value* moment = call.is_keras3() ? ScalingSetting(call, name) : given.tensor(x->dtype());
  // From 3.8 to 3.13 it is broadcast against all axes, and otherwise against the kept ones.
  if (call.version().IsAtLeast(3, 8) && !call.version().IsAtLeast(3, 14)) return moment;
  const std::optional<Ints> shape = StaticSizes(moment->type.shape);
  if (!shape) given.Reject("a constant");
  if (ElementCount(*shape) == 1) return b.Reshape(moment, Ints{});
  const std::optional<Ints> sizes = StaticSizes(Pick(x->dims(), kept));
  if (sizes && ElementCount(*sizes) == ElementCount(*shape))
    return b.Unsqueeze(b.Reshape(moment, *sizes), others);
  const int64_t lacking = std::ssize(kept) - moment->rank();
  if (lacking < 0) given.Reject("shaped like the axes that it normalizes");
  return b.Unsqueeze(b.Unsqueeze(moment, Iota(0, lacking)), others);
}

Value* NormalizationLayer(LayerCall& call) {
  constexpr double kLeastDeviation = 1e-7;
  Builder& b = call.builder();
  Value* x = FloatsToScale(call);
  const Ints kept = NormalizeAxes(call.setting("axis").integers(), x->rank());
  call.Ignore({"count"});
  Value* mean = NormalizationMoment(call, "mean", x, kept);
  Value* variance = NormalizationMoment(call, "variance", x, kept);
  Value* deviation = b.Max(b.Op("Sqrt", {variance}), kLeastDeviation);
  return call.setting("invert").flag() ? b.Add(b.Mul(x, deviation), mean)
                                       : b.Div(b.Sub(x, mean), deviation);
}

}  // namespace

void RegisterKerasScalings(Registry& registry) {
  AddLayer(registry, "Normalization", NormalizationLayer);
  AddLayer(registry, "Rescaling", RescalingLayer);
}

}  // namespace tf2onnx
