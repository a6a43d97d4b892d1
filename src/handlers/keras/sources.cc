// Weights and state, and the layers that hand their input on.

#include "handlers/keras/families.h"
#include "handlers/keras/layer_call.h"

namespace tf2onnx {
namespace {

// An inner model casts what it is given, and adds or drops a last axis of size 1.
Value* InnerInput(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = b.Cast(call.argument(0, "inputs").tensor(), call.policy().compute);
  const Argument wanted = call.setting("rank");
  if (wanted.is_none() || !x->has_rank() || x->rank() == wanted.integer()) return x;
  if (x->rank() + 1 == wanted.integer()) return b.Unsqueeze(x, {x->rank()});
  if (x->rank() - 1 == wanted.integer() && x->dim(-1).Is(1)) return b.Squeeze(x, {x->rank() - 1});
  // Keras 2 only warns of that.
  if (!call.is_keras3()) return x;
  FailInvalid("it takes ", wanted.integer(), " axes, but is given ", ToString(x->type));
}

auto PassingOn(std::vector<std::string_view> unused) {
  return [unused = std::move(unused)](LayerCall& call) {
    for (const std::string_view name : unused) call.Ignore({name});
    return call.inputs();
  };
}

// Whether each step has a value other than the one that stands for none.
Value* StepsWithValues(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = call.input();
  const double none = call.setting("mask_value").number(0);
  Value* compared =
      IsFloat(x->dtype()) || none == std::floor(none) ? x : b.Cast(x, DType::kFloat32);
  Value* differs = b.Not(b.Equal(compared, none));
  return call.Tf("Any", {differs, b.Vector({NormalizeAxis(-1, x->rank())})});
}

Value* MaskingLayer(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = call.input();
  if (call.setting("mask_value").number(0) == 0) return x;
  return b.Where(b.Unsqueeze(StepsWithValues(call), {NormalizeAxis(-1, x->rank())}), x, 0);
}

}  // namespace

void RegisterKerasSources(Registry& registry) {
  registry.Add("Const", [](NodeContext& node) {
    return node.builder().Constant(node.attr<Tensor>("value"));
  });
  AddLayer(registry, {"Identity", kKerasState, kModelResults}, PassingOn({}));
  AddLayer(registry, "InputLayer", InnerInput);
  AddLayer(registry,
           {"AlphaDropout", "Dropout", "GaussianDropout", "SpatialDropout1D", "SpatialDropout2D",
            "SpatialDropout3D"},
           PassingOn({"data_format", "noise_shape", "rate"}));
  AddLayer(registry, "GaussianNoise", PassingOn({"stddev"}));
  AddLayer(registry, "ActivityRegularization", PassingOn({"l1", "l2"}));
  // Training has normalized the stored kernel itself.
  AddLayer(registry, "SpectralNormalization", PassingOn({"power_iterations"}));
  AddLayer(registry, "Masking", MaskingLayer);
  AddLayer(registry, kMaskOfMasking, StepsWithValues);
}

}  // namespace tf2onnx
