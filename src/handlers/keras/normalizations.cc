// With 16-bit floats these compute in float32, as Keras does.

#include "handlers/keras/normalizations.h"

#include "handlers/keras/families.h"
#include "handlers/keras/layer_call.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

class Normalizer {
 public:
  explicit Normalizer(LayerCall& call) : call_(call), b_(call.builder()) {
    Value* given = call.input();
    result_type_ = IsFloat(given->dtype()) ? given->dtype() : call.policy().compute;
    x = InWorkingPrecision(b_, b_.Cast(given, result_type_));
    const Argument axis = call.setting("axis");
    axes = NormalizeAxes(axis.is_none() ? Ints{-1} : axis.integers(), x->rank());
    if (axes.empty()) axis.Reject("one axis or more");
  }

  // A weight that lies along `axes`, shaped to broadcast. Null if the layer has none.
  Value* Weight(std::string_view role) {
    Value* weight = call_.stored_weight(role);
    if (weight == nullptr) return nullptr;
    const Ints stored = *StaticSizes(weight->type.shape);
    Ints shape(x->rank() - axes[0], 1);
    for (size_t i = 0; i < axes.size(); ++i) {
      const Dim& size = x->dim(axes[i]);
      shape[axes[i] - axes[0]] = size.is_static()               ? size.value()
                                 : stored.size() == axes.size() ? stored[i]
                                                                : 1;
    }
    if (ElementCount(shape) != ElementCount(stored))
      FailInvalid("its ", role, " ", ToString(stored), " does not fit ", ToString(x->type));
    return b_.Reshape(b_.Cast(weight, x->dtype()), shape);
  }

  Value* RequiredWeight(std::string_view role) {
    Value* weight = Weight(role);
    if (weight == nullptr) FailInvalid("it lacks its ", role);
    return weight;
  }

  Value* Root(Value* variance) {
    return b_.Op("Sqrt", {b_.Add(variance, call_.setting("epsilon").number())});
  }

  Value* Mean(Value* value, const Ints& over) { return b_.Reduce("ReduceMean", value, over, true); }

  Value* Standardized(Value* value, const Ints& over) {
    Value* centered = b_.Sub(value, Mean(value, over));
    return b_.Div(centered, Root(Mean(b_.Mul(centered, centered), over)));
  }

  // `scale` and `shift` may be null.
  Value* Result(Value* y, Value* scale, Value* shift) {
    call_.Ignore({"center", "scale"});
    if (scale != nullptr) y = b_.Mul(y, scale);
    return b_.Cast(shift != nullptr ? b_.Add(y, shift) : y, result_type_);
  }

  Value* x;
  Ints axes;

 private:
  LayerCall& call_;
  Builder& b_;
  DType result_type_;
};

Value* BatchNormLayer(LayerCall& call) {
  Builder& b = call.builder();
  call.Ignore({"fused", "mask", "momentum", "moving_stddev", "renorm", "renorm_clipping",
               "renorm_mean", "renorm_momentum", "renorm_stddev", "synchronized",
               "virtual_batch_size"});
  Normalizer norm(call);
  Value* gamma = norm.Weight("gamma");
  Value* beta = norm.Weight("beta");
  Value* scale = b.Div(gamma != nullptr ? Operand(gamma) : 1,
                       norm.Root(norm.RequiredWeight("moving_variance")));
  Value* shift =
      b.Sub(beta != nullptr ? Operand(beta) : 0, b.Mul(norm.RequiredWeight("moving_mean"), scale));
  return norm.Result(norm.x, scale, shift);
}

// Despite its name, `rms_scaling` divides by the deviation from the mean.
Value* LayerNormLayer(LayerCall& call) {
  Builder& b = call.builder();
  Normalizer norm(call);
  if (!call.setting("rms_scaling").flag())
    return norm.Result(norm.Standardized(norm.x, norm.axes), norm.Weight("gamma"),
                       norm.Weight("beta"));
  Value* centered = b.Sub(norm.x, norm.Mean(norm.x, norm.axes));
  Value* deviation = norm.Root(norm.Mean(b.Mul(centered, centered), norm.axes));
  return norm.Result(b.Div(norm.x, deviation), norm.Weight("gamma"), nullptr);
}

// Its scale broadcasts from the last axis, whatever the layer's axes are.
Value* RmsNormLayer(LayerCall& call) {
  Builder& b = call.builder();
  Normalizer norm(call);
  Value* root = norm.Root(norm.Mean(b.Mul(norm.x, norm.x), norm.axes));
  return norm.Result(b.Div(norm.x, root), b.Cast(call.weight("scale"), norm.x->dtype()), nullptr);
}

Value* GroupNormLayer(LayerCall& call) {
  Builder& b = call.builder();
  Normalizer norm(call);
  const int64_t axis = norm.axes[0];
  const int64_t rank = norm.x->rank();
  const Dim& channels = norm.x->dim(axis);
  if (!channels.is_static()) Fail(ErrorKind::kNotStatic, "its number of channels must be known");
  const Argument stated = call.setting("groups");
  const int64_t groups = stated.integer() == -1 ? channels.value() : stated.integer();
  if (groups < 1 || channels.value() % groups != 0) stated.Reject("a divisor of the channels");
  // Keras miscounts the other axes that are negative.
  if (norm.axes.size() != 1 || axis == 0 ||
      (call.is_keras3() && call.setting("axis").integer() < -1))
    call.setting("axis").Reject("-1, or one axis after the batch");
  Value* grouped = b.Reshape(norm.x, b.Concat({b.Sizes(norm.x, Iota(0, axis)),
                                               b.Vector({groups, channels.value() / groups}),
                                               b.Sizes(norm.x, Iota(axis + 1, rank))}));
  Ints over = Iota(1, rank + 1);
  std::erase(over, axis);
  Value* y = b.Reshape(norm.Standardized(grouped, over), b.ShapeOf(norm.x));
  return norm.Result(y, norm.Weight("gamma"), norm.Weight("beta"));
}

Value* UnitNormLayer(LayerCall& call) {
  Normalizer norm(call);
  const double least_square = call.version().IsAtLeast(3, 6) ? 1e-24 : 1e-12;
  return norm.Result(WithUnitLength(call.builder(), norm.x, norm.axes, least_square), nullptr,
                     nullptr);
}

}  // namespace

Value* WithUnitLength(Builder& b, Value* x, const Ints& axes, double least_square) {
  return b.Div(x,
               b.Op("Sqrt", {b.Max(b.Reduce("ReduceSum", b.Mul(x, x), axes, true), least_square)}));
}

void RegisterKerasNormalizations(Registry& registry) {
  AddLayer(registry, "BatchNormalization", BatchNormLayer);
  AddLayer(registry, "GroupNormalization", GroupNormLayer);
  registry.Limit("GroupNormalization", "in Keras 2, no mask");
  AddLayer(registry, "LayerNormalization", LayerNormLayer);
  AddLayer(registry, "RMSNormalization", RmsNormLayer);
  AddLayer(registry, "UnitNormalization", UnitNormLayer);
}

}  // namespace tf2onnx
