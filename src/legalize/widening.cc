#include "legalize/widening.h"

namespace tf2onnx {

Values RunWidened(Builder& b, const Node& node, const StandIns& stand_ins,
                  const std::function<Value*(Value*, DType)>& cast) {
  Values inputs = node.inputs();
  for (const auto& [i, dtype] : stand_ins.inputs) inputs[i] = cast(inputs[i], dtype);
  std::vector<Type> types;
  for (const Value* output : node.outputs()) types.push_back(output->type);
  for (const auto& [i, dtype] : stand_ins.outputs) types[i].dtype = dtype;
  Values results = b.Raw(node.op, inputs, node.attributes, types)->outputs();
  for (Value*& result : results) result = cast(result, node.output(result->index())->dtype());
  return results;
}

}  // namespace tf2onnx
