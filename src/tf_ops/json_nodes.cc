#include "tf_ops/json_nodes.h"

#include "tf_ops/attr_proto.h"
#include "tf_ops/json_messages.h"
#include "tf_ops/op_defs.h"

namespace tf2onnx {

OpWithTypes ReadJsonNode(const nlohmann::json& node_def) {
  tf::NodeDef proto;
  ParseMessage(node_def, proto);
  OpDefs op_defs;
  const tf::OpDef* signature = op_defs.Find(proto.op());
  if (signature == nullptr)
    FailUnsupported("its op ", proto.op(), " is not one of TensorFlow's own");
  OpWithTypes op = {.name = proto.op()};
  const Attributes no_caller;
  ExpansionBudget budget;
  const AttrReader reader(nullptr, no_caller, budget);
  reader.ReadAll(proto.attr(), op.attributes);
  reader.AddDefaults(*signature, op.attributes);
  const auto types_of = [&](const auto& arguments) {
    std::vector<DType> all;
    for (const tf::OpDef::ArgDef& argument : arguments) {
      const std::vector<DType> types = ArgumentTypes(argument, op.attributes);
      all.insert(all.end(), types.begin(), types.end());
    }
    return all;
  };
  op.inputs = types_of(signature->input_arg());
  op.outputs = types_of(signature->output_arg());
  return op;
}

}  // namespace tf2onnx
