#include "handlers/registry.h"

namespace tf2onnx {
namespace {

Value* Relu(NodeContext& node) {
  Value* x = node.input(0);
  return IsFloat(x->dtype()) ? node.builder().Op("Relu", {x}) : node.builder().Max(x, 0);
}

Value* Relu6(NodeContext& node) { return node.builder().Clip(node.input(0), 0, 6); }

Value* LeakyRelu(NodeContext& node) {
  return node.builder().Op("LeakyRelu", {node.input(0)}, {{"alpha", node.attr<float>("alpha")}});
}

Value* AlongLastAxis(NodeContext& node) {
  Value* x = node.input(0);
  return node.builder().Op(node.op(), {x}, {{"axis", ResolveAxis(-1, x)}});
}

}  // namespace

void RegisterActivations(Registry& registry) {
  for (const char* op : {"Elu", "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh"}) {
    registry.Add(op, Direct(op));
  }
  registry.Add("Relu", Relu);
  registry.Add("Relu6", Relu6);
  registry.Add("LeakyRelu", LeakyRelu);
  registry.Add({"Softmax", "LogSoftmax"}, AlongLastAxis);
}

}  // namespace tf2onnx
