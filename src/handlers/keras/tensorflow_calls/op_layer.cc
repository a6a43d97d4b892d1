// TensorFlowOpLayer, which holds one node of a TensorFlow graph.

#include "handlers/keras/tensorflow_calls/arguments.h"
#include "handlers/tensorflow_step.h"
#include "tf_ops/json_nodes.h"

namespace tf2onnx::functions {
namespace {

void AppendLeaves(const Argument& nest, Values& leaves) {
  if (!nest.is_sequence()) return leaves.push_back(nest.tensor());
  for (const Argument& item : nest.items()) AppendLeaves(item, leaves);
}

// Early versions wrap an array in an object.
Argument PlainConstant(const Argument& constant) {
  return constant.member("type").json() == "ndarray" ? constant.member("value") : constant;
}

Values RunNodeDef(LayerCall& call) {
  const OpWithTypes op = ReadJsonNode(call.setting("node_def").json());
  for (const std::vector<DType>& types : {op.inputs, op.outputs}) {
    const auto other = std::ranges::find_if_not(types, ExistsInOnnx);
    if (other != types.end())
      FailUnsupported("its op ", op.name, " passes ", NameOf(*other),
                      " between layers; export a SavedModel");
  }
  if (call.node().registry().Find(Dialect::kTensorFlow, op.name) == nullptr)
    FailUnsupported("its op ", op.name, " is not supported");
  Values given;
  AppendLeaves(call.argument(0, "inputs"), given);
  const Argument constants = call.setting("constants");
  if (given.size() + constants.json().size() != op.inputs.size())
    FailInvalid("its op ", op.name, " takes ", op.inputs.size(), " inputs");
  Values inputs;
  size_t next = 0;
  for (const DType dtype : op.inputs) {
    const Argument constant = constants.member(absl::StrCat(inputs.size()));
    if (constant.is_none() && next == given.size()) constants.Reject("keyed by input");
    inputs.push_back(constant.is_none() ? given[next++] : PlainConstant(constant).tensor(dtype));
  }
  return TensorFlowStep(call.node(), op.name, inputs, op.attributes, op.outputs);
}

}  // namespace

void RegisterOpLayer(Registry& registry) {
  AddLayer(registry, "TensorFlowOpLayer", RunNodeDef);
  registry.Limit("TensorFlowOpLayer",
                 "the ops of `ops`, without complex numbers, lists or variables");
}

}  // namespace tf2onnx::functions
