// The layers that models of keras.applications define for themselves.

#include "handlers/keras/families.h"
#include "handlers/keras/layer_call.h"

namespace tf2onnx {

void RegisterKerasApplications(Registry& registry) {
  AddLayer(registry, "CustomScaleLayer", [](LayerCall& call) {
    const Values inputs = call.inputs();
    if (inputs.size() != 2) FailInvalid("it takes two inputs");
    Builder& b = call.builder();
    return b.Add(inputs[0], b.Mul(inputs[1], call.setting("scale").number()));
  });
  AddLayer(registry, "LayerScale", [](LayerCall& call) {
    call.Ignore({"init_values"});
    const Dims shape = {call.setting("projection_dim").integer()};
    return call.builder().Mul(call.input(), call.weight("gamma", shape));
  });
  AddLayer(registry, "StochasticDepth", [](LayerCall& call) {
    call.Ignore({"drop_path_rate"});
    return call.input();
  });
}

}  // namespace tf2onnx
