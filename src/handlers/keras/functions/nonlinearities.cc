// Activations, as functions.

#include "handlers/keras/activations.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/joins_and_splits.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx::functions {
namespace {

// For 1, Celu is Elu.
Value* ExponentialUnit(LayerCall& call, Builder& b, Value* x) {
  const double alpha = call.setting("alpha").number(1);
  if (alpha == 1) return call.Tf("Elu", {x});
  if (call.op() == "ops.Elu") return b.Op("Elu", {x}, {{"alpha", static_cast<float>(alpha)}});
  return b.Add(b.Op("Relu", {x}), b.Mul(ExpMinusOne(b, b.Div(b.Min(x, 0), alpha)), alpha));
}

Value* Shrunk(LayerCall& call, Builder& b, Value* x) {
  const double threshold = call.setting("threshold").number(0.5);
  if (call.op() == "ops.HardShrink") return b.Where(b.Less(threshold, b.Op("Abs", {x})), x, 0);
  return b.Where(b.Less(threshold, x), b.Sub(x, threshold),
                 b.Where(b.Less(x, -threshold), b.Add(x, threshold), 0));
}

Value* Thresholded(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  // Both have other names before 3.11.
  const double threshold =
      call.setting("threshold").number(call.setting("threshold_value").number(0));
  const double below = call.setting("default_value").number(call.setting("value").number(0));
  return b.Where(b.Less(threshold, x), x, below);
}

}  // namespace

void RegisterNonlinearities(Registry& registry) {
  for (const auto& [op, activation] : std::initializer_list<std::pair<const char*, const char*>>{
           {"ops.HardSigmoid", "hard_sigmoid"},
           {"ops.HardSilu", "hard_silu"},
           {"ops.HardTanh", "hard_tanh"},
           {"ops.LogSigmoid", "log_sigmoid"},
           {"ops.Mish", "mish"},
           {"ops.Selu", "selu"},
           {"ops.Sigmoid", "sigmoid"},
           {"ops.Silu", "silu"},
           {"ops.Softplus", "softplus"},
           {"ops.Softsign", "softsign"},
           {"ops.SparsePlus", "sparse_plus"},
           {"ops.SparseSigmoid", "sparse_sigmoid"},
           {"ops.TanhShrink", "tanh_shrink"}}) {
    AddLayer(registry, op, [activation](LayerCall& call) {
      return ActivateByName(call, activation, AsFloat(call, FirstOperand(call)));
    });
  }
  const auto add = [&](const OpNames& ops, Value* (*build)(LayerCall&, Builder&, Value*)) {
    AddLayer(registry, ops, [build](LayerCall& call) {
      return build(call, call.builder(), AsFloat(call, FirstOperand(call)));
    });
  };
  add({"ops.Celu", "ops.Elu"}, ExponentialUnit);
  add("ops.Gelu", [](LayerCall& call, Builder& b, Value* x) {
    return GeluAtOpset(b, x, !call.setting("approximate").flag(true), call.node().opset());
  });
  add("ops.Glu", [](LayerCall& call, Builder& b, Value* x) {
    const Values halves = EqualParts(call, x, 2, call.setting("axis").integer(-1));
    return b.Mul(halves[0], call.Tf("Sigmoid", {halves[1]}));
  });
  add({"ops.HardShrink", "ops.SoftShrink"}, Shrunk);
  add("ops.LeakyRelu", [](LayerCall& call, Builder&, Value* x) {
    return Rectified(call, x, call.setting("negative_slope").number(0.2), kInfinity, 0);
  });
  add({"ops.LogSoftmax", "ops.Softmax"}, [](LayerCall& call, Builder&, Value* x) {
    return SoftmaxOver(call, ClassOf(call).c_str(), x, AxesOrAll(call.setting("axis"), x));
  });
  add("ops.Sparsemax", [](LayerCall& call, Builder&, Value* x) {
    return Sparsemax(call, x, call.setting("axis").integer(-1));
  });
  add("ops.Squareplus", [](LayerCall& call, Builder& b, Value* x) {
    return b.Mul(b.Add(x, b.Op("Sqrt", {b.Add(b.Mul(x, x), call.setting("b").number(4))})), 0.5);
  });
  AddLayer(registry, {"ops.Relu", "ops.Relu6"},
           [](LayerCall& call) { return call.Tf(ClassOf(call), {FirstOperand(call)}); });
  AddLayer(registry, "ops.ReLU", [](LayerCall& call) {
    const double slope = call.setting("negative_slope").number(0);
    Value* x = FirstOperand(call);
    return Rectified(call, slope != 0 ? AsFloat(call, x) : x, slope,
                     call.setting("max_value").number(kInfinity),
                     call.setting("threshold").number(0));
  });
  AddLayer(registry, "ops.Threshold", Thresholded);
}

}  // namespace tf2onnx::functions
