#include "handlers/tensorflow_step.h"

#include "handlers/registry.h"
#include "tf_ops/op_defaults.h"

namespace tf2onnx {
namespace {

// Complex numbers and lists are known by the type of their source tensor.
DType SourceTypeOf(const NodeContext& node, const Value* input) {
  const auto own = std::ranges::find(node.inputs(), input);
  if (own == node.inputs().end()) return input->dtype();
  const DType declared = node.source().input(own - node.inputs().begin())->dtype();
  return IsComplex(declared) || declared == DType::kVariant ? declared : input->dtype();
}

}  // namespace

Values TensorFlowStep(const NodeContext& node, const std::string& op, const Values& inputs,
                      Attributes attributes, const std::vector<DType>& results) {
  Graph scratch(Dialect::kTensorFlow);
  Node& twin = *scratch.AddNode(op, node.source().name, {});
  twin.attributes = std::move(attributes);
  for (const Value* input : inputs) {
    if (input == nullptr) FailInvalid("it lacks input ", twin.inputs().size());
    Value* operand =
        scratch.AddNode("Placeholder", twin.name, {})->AddOutput({SourceTypeOf(node, input), {}});
    operand->name = absl::StrCat(twin.inputs().size());
    twin.AddInput(operand);
  }
  for (const DType dtype : results) scratch.AddOutput("", twin.AddOutput({dtype, {}}));
  CompleteAndCheck(twin);
  NodeContext context = node.For(twin, inputs);
  return node.registry().RulesOf(Dialect::kTensorFlow).dispatch(context);
}

}  // namespace tf2onnx
