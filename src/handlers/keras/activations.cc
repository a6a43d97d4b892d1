// Activations, as settings of other layers and as layers of their own.

#include "handlers/keras/activations.h"

#include "handlers/keras/families.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

Value* HardSigmoid(Builder& b, Value* x, float slope) {
  return b.Op("HardSigmoid", {x}, {{"alpha", slope}, {"beta", 0.5F}});
}

Value* GatedLinear(Builder& b, Value* x) {
  const Dim half = x->dim(-1).DividedExactlyBy(2);
  if (!half.is_static()) Fail(ErrorKind::kNotStatic, "glu needs an even, fixed last size");
  const int64_t last = x->rank() - 1;
  return b.Mul(b.Slice(x, last, 0, half.value()),
               b.Op("Sigmoid", {b.Slice(x, last, half.value(), 2 * half.value())}));
}

// Null for a name that is none of these.
Value* ActivateByFormula(const LayerCall& call, std::string_view name, Value* x) {
  Builder& b = call.builder();
  if (name == "gelu" || name == "gelu_new")
    return GeluAtOpset(b, x, name == "gelu", call.node().opset());
  if (name == "glu") return GatedLinear(b, x);
  if (name == "hard_shrink") return b.Where(b.Less(0.5, b.Op("Abs", {x})), x, 0);
  if (name == "hard_sigmoid") return HardSigmoid(b, x, HardSigmoidSlope(call.version()));
  if (name == "hard_silu" || name == "hard_swish") return b.Mul(x, HardSigmoid(b, x, 1.0F / 6));
  if (name == "hard_tanh") return b.Clip(x, -1, 1);
  if (name == "log_sigmoid") return b.Op("Neg", {call.Tf("Softplus", {b.Op("Neg", {x})})});
  if (name == "mish") return b.Mul(x, b.Op("Tanh", {call.Tf("Softplus", {x})}));
  if (name == "silu" || name == "swish") return b.Mul(x, call.Tf("Sigmoid", {x}));
  if (name == "soft_shrink") return b.Sub(x, b.Clip(x, -0.5, 0.5));
  if (name == "sparse_sigmoid") return HardSigmoid(b, x, 0.5F);
  if (name == "sparsemax") return Sparsemax(call, x, -1);
  if (name == "squareplus") return b.Mul(b.Add(x, b.Op("Sqrt", {b.Add(b.Mul(x, x), 4)})), 0.5);
  if (name == "tanh_shrink") return b.Sub(x, b.Op("Tanh", {x}));
  if (name != "sparse_plus") return nullptr;
  Value* rise = b.Max(b.Add(x, 1), 0);
  return b.Where(b.Less(x, 1), b.Mul(b.Mul(rise, rise), 0.25), x);
}

Value* ReluLayer(LayerCall& call) {
  return Rectified(call, call.input(), call.setting("negative_slope").number(0),
                   call.setting("max_value").number(kInfinity),
                   call.setting("threshold").number(0));
}

Value* LeakyReluLayer(LayerCall& call) {
  // It was called `alpha` before Keras 3.
  const double slope = call.setting("negative_slope").number(call.setting("alpha").number(0.3));
  return Rectified(call, call.input(), slope, kInfinity, 0);
}

Value* ThresholdedReluLayer(LayerCall& call) {
  return Rectified(call, call.input(), 0, kInfinity, call.setting("theta").number(1));
}

Value* EluLayer(LayerCall& call) {
  const auto alpha = static_cast<float>(call.setting("alpha").number(1));
  return call.builder().Op("Elu", {call.input()}, {{"alpha", alpha}});
}

Value* PReluLayer(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = call.input();
  if (x->rank() == 0) FailInvalid("its input is a scalar");
  Dims shape(x->dims().begin() + 1, x->dims().end());
  for (const int64_t axis : call.setting("shared_axes").integers())
    shape[NormalizeAxis(axis - 1, std::ssize(shape))] = 1;
  // The optimizer makes a PRelu of this where the runtime has one.
  Value* below = b.Op("Relu", {b.Op("Neg", {x})});
  return b.Add(b.Op("Relu", {x}), b.Mul(b.Op("Neg", {call.weight("alpha", shape)}), below));
}

Value* SoftmaxLayer(LayerCall& call) {
  Value* x = call.input();
  const Argument axis = call.setting("axis");
  return MaskedSoftmax(
      call, x, NormalizeAxes(axis.is_none() ? Ints{-1} : axis.integers(), x->rank()),
      call.argument(1, "mask").optional_tensor(), call.setting("robust_masking").flag());
}

}  // namespace

float HardSigmoidSlope(const KerasVersion& version) {
  return version.IsAtLeast(3) ? 1.0F / 6 : 0.2F;
}

std::string ActivationName(const Argument& activation) {
  const Argument name = activation.member("config");
  return activation.member("class_name").json() == "function" && name.is_text()
             ? name.text()
             : activation.text("linear");
}

Value* ActivateByName(const LayerCall& call, std::string_view name, Value* x) {
  static const std::map<std::string_view, const char*> kTensorFlowOps = {
      {"celu", "Elu"},
      {"elu", "Elu"},
      {"exponential", "Exp"},
      {"leaky_relu", "LeakyRelu"},
      {"relu", "Relu"},
      {"relu6", "Relu6"},
      {"selu", "Selu"},
      {"sigmoid", "Sigmoid"},
      {"softplus", "Softplus"},
      {"softsign", "Softsign"},
      {"tanh", "Tanh"},
      {"softmax", "Softmax"},
      {"softmax_v2", "Softmax"},
      {"log_softmax", "LogSoftmax"},
      {"log_softmax_v2", "LogSoftmax"}};
  if (name == "linear") return x;
  if (!IsFloat(x->dtype()) && name != "relu")
    FailUnsupported("its activation '", name, "' takes floats, but is given ", NameOf(x->dtype()));
  if (const auto op = kTensorFlowOps.find(name); op != kTensorFlowOps.end())
    return call.Tf(op->second, {x});
  Value* result = ActivateByFormula(call, name, x);
  if (result == nullptr) FailUnsupported("its activation '", name, "' is not one of Keras's own");
  return result;
}

// Keras also takes a layer as an activation.
Value* Activate(LayerCall& call, const Argument& activation, Value* x) {
  const Argument layer_class = activation.member("class_name");
  if (!layer_class.is_text() || layer_class.json() == "function")
    return ActivateByName(call, ActivationName(activation), x);
  if (!IsOneOf(layer_class.text(),
               {"Activation", "ELU", "LeakyReLU", "PReLU", "ReLU", "Softmax", "ThresholdedReLU"}))
    FailUnsupported("its activation is a ", layer_class.text(), " layer");
  CallRecord inner = {.version = call.version(),
                      .settings = activation.member("config").json(),
                      .args = KerasJson::array({{{kInputTag, 0}}})};
  Values inputs = {x};
  if (Value* alpha = call.stored_weight(activation.name() + "/alpha")) {
    inputs.push_back(alpha);
    inner.weight_roles = {"alpha"};
  }
  return call.node().LowerAs(Dialect::kKeras, layer_class.text(), inputs, ToAttributes(inner))[0];
}

Value* WithBiasAndActivation(LayerCall& call, Value* x, int64_t axis) {
  Builder& b = call.builder();
  call.Ignore({"use_bias"});
  if (call.has_weight("bias")) {
    Value* bias = call.weight("bias", Dims{x->dim(axis)});
    x = b.Add(x, Along(b, bias, NormalizeAxis(axis, x->rank()), x->rank()));
  }
  return Activate(call, call.setting("activation"), x);
}

Value* Rectified(const LayerCall& call, Value* x, double slope, double most, double threshold) {
  Builder& b = call.builder();
  if (threshold == 0 && most == kInfinity && slope != 0)
    return b.Op("LeakyRelu", {x}, {{"alpha", static_cast<float>(slope)}});
  Value* above = threshold != 0 ? b.Where(b.Less(threshold, x), x, 0) : x;
  if (most != kInfinity) {
    above = b.Clip(above, 0, most);
  } else if (threshold == 0) {
    above = call.Tf("Relu", {x});
  }
  return slope == 0 ? above : b.Add(above, b.Mul(b.Min(b.Sub(x, threshold), 0), slope));
}

Value* SoftmaxOver(const LayerCall& call, const char* op, Value* x, const Ints& axes) {
  Builder& b = call.builder();
  if (axes.size() == 1) {
    const Ints order = MovingLast(axes[0], x->rank());
    return b.Transpose(call.Tf(op, {b.Transpose(x, order)}), Inverse(order));
  }
  Value* shifted = b.Sub(x, b.Reduce("ReduceMax", x, axes, true));
  Value* powers = b.Op("Exp", {shifted});
  Value* total = b.Reduce("ReduceSum", powers, axes, true);
  return std::string_view(op) == "Softmax" ? b.Div(powers, total)
                                           : b.Sub(shifted, b.Op("Log", {total}));
}

Value* MaskedSoftmax(const LayerCall& call, Value* x, const Ints& axes, Value* mask,
                     bool is_robust) {
  Builder& b = call.builder();
  if (mask == nullptr) return SoftmaxOver(call, "Softmax", x, axes);
  const double penalty = x->dtype() == DType::kFloat16 ? -3e4 : -1e9;
  if (is_robust || call.version().IsAtLeast(3, 13)) {
    if (mask->dtype() != DType::kBool) mask = b.Less(0.5, b.Cast(mask, DType::kFloat32));
    x = b.Where(mask, x, penalty);
  } else {
    x = b.Add(x, b.Mul(b.Sub(1, b.Cast(mask, x->dtype())), penalty));
  }
  Value* y = SoftmaxOver(call, "Softmax", x, axes);
  return call.version().IsAtLeast(3, 10) ? b.Mul(y, b.Cast(mask, y->dtype())) : y;
}

// The result is max(x - t, 0), where t makes it sum to 1. That t is the largest of (s - 1) / k over
// the sums s of the k largest elements.
Value* Sparsemax(const LayerCall& call, Value* x, int64_t axis) {
  Builder& b = call.builder();
  const int64_t along = NormalizeAxis(axis, x->rank());
  Value* count = b.Sizes(x, {along});
  Value* sorted = b.MultiOp("TopK", {x, count}, {{"axis", along}}, 2)[0];
  Value* sums = call.Tf("Cumsum", {sorted, b.Scalar(DType::kInt64, along)});
  Value* counts = Along(b, b.Cast(b.Add(b.Iota(count), 1), x->dtype()), along, x->rank());
  Value* levels = b.Div(b.Sub(sums, 1), counts);
  if (call.version().IsAtLeast(3, 16))
    return b.Op("Relu", {b.Sub(x, b.Reduce("ReduceMax", levels, {along}, true))});
  // Older releases add up all the sums of the elements that stay.
  Value* stays = b.Cast(b.Less(levels, sorted), x->dtype());
  const auto total = [&](Value* terms) { return b.Reduce("ReduceSum", terms, {along}, true); };
  return b.Op("Relu", {b.Sub(x, b.Div(b.Sub(total(b.Mul(sums, stays)), 1), total(stays)))});
}

void RegisterKerasActivations(Registry& registry) {
  AddLayer(registry, "Activation", [](LayerCall& call) {
    return Activate(call, call.setting("activation"), call.input());
  });
  AddLayer(registry, "ELU", EluLayer);
  AddLayer(registry, "LeakyReLU", LeakyReluLayer);
  AddLayer(registry, "PReLU", PReluLayer);
  AddLayer(registry, "ReLU", ReluLayer);
  AddLayer(registry, "Softmax", SoftmaxLayer);
  AddLayer(registry, "ThresholdedReLU", ThresholdedReluLayer);
}

}  // namespace tf2onnx
