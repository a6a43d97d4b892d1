#include "handlers/keras/families.h"
#include "handlers/keras/layer_call.h"

namespace tf2onnx {
namespace {
Value* Truth(LayerCall& call, int position, const char* name) {
  return call.builder().Cast(call.argument(position, name).tensor(), DType::kBool);
}
}  // namespace

void RegisterKerasFunctions(Registry& registry) {
  AddLayer(registry, "ops.NotEqual", [](LayerCall& call) {
    Value* x = call.argument(0, "x1").tensor();
    return call.Tf("NotEqual", {x, call.argument(1, "x2").tensor(x->dtype())}, {}, DType::kBool);
  });
  AddLayer(registry, {"ops.Any", "ops.All"}, [](LayerCall& call) {
    return call.Tf(call.op().substr(4), {Truth(call, 0, "x"), call.builder().Vector(call.setting("axis").integers())},
                   {{"keep_dims", call.setting("keepdims").flag()}});
  });
  AddLayer(registry, {"ops.LogicalAnd", "ops.LogicalOr"}, [](LayerCall& call) {
    return call.Tf(call.op().substr(4), {Truth(call, 0, "x1"), Truth(call, 1, "x2")});
  });
  AddLayer(registry, "ops.ExpandDims", [](LayerCall& call) {
    Value* x = call.argument(0, "x").tensor();
    return call.builder().Unsqueeze(x, {NormalizeAxis(call.setting("axis").integer(), x->rank() + 1)});
  });
  AddLayer(registry, "ops.Cast", [](LayerCall& call) {
    return call.Tf("Cast", {call.argument(0, "x").tensor()}, {}, call.setting("dtype").dtype(DType::kFloat32));
  });
  AddLayer(registry, "ops.OnesLike", [](LayerCall& call) {
    Value* x = call.argument(0, "x").tensor();
    return call.builder().Expand(call.builder().Scalar(call.setting("dtype").dtype(x->dtype()), 1), call.builder().ShapeOf(x));
  });
  AddLayer(registry, "ops.Concatenate", [](LayerCall& call) {
    const Values parts = call.argument(0, "xs").tensors();
    return call.builder().Concat(parts, NormalizeAxis(call.setting("axis").integer(0), parts.at(0)->rank()));
  });
}

void ListRefusedFunctions(Refusals& /*refusals*/) {}

}  // namespace tf2onnx
