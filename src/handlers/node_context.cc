#include "handlers/node_context.h"

#include "base/limits.h"
#include "handlers/node_lowering.h"
#include "ir/axes.h"

namespace tf2onnx {

const Target& NodeContext::target() const { return lowering_.options().target; }

const Registry& NodeContext::registry() const { return lowering_.options().registry; }

void NodeContext::Warn(std::string message) const { lowering_.Warn(std::move(message)); }

void NodeContext::RequireOpset(int lowest, std::string_view what) const {
  if (opset() < lowest) Fail(ErrorKind::kWrongOpset, "needs ", what);
}

Value* NodeContext::optional_input(int64_t index) const {
  return index < input_count() ? inputs_[index] : nullptr;
}

Value* NodeContext::input(int64_t index) const {
  if (optional_input(index) == nullptr) FailInvalid("it lacks input ", index);
  return inputs_[index];
}

Value* NodeContext::input_of_rank(int64_t index, int64_t rank) {
  Value* value = input(index);
  if (rank > kMaxRank) FailInvalid("its input would have ", rank, " dimensions");
  if (value->has_rank() && value->rank() != rank) {
    FailInvalid("its input ", source_.input(index)->name, " must have rank ", rank, ", but is ",
                ToString(value->type));
  }
  return value->has_rank() ? value : builder_.Refine(value, Dims(rank));
}

Ints NodeContext::ConstantInts(int64_t index, std::string_view what) const {
  const Tensor* tensor = input(index)->constant();
  if (tensor == nullptr) Fail(ErrorKind::kNotStatic, "its ", what, " must be constant");
  if (tensor->size() > kLongestIndexList) FailInvalid("its ", what, " is far too long");
  return tensor->ToInts();
}

int64_t NodeContext::ConstantInt(int64_t index, std::string_view what) const {
  const Ints values = ConstantInts(index, what);
  if (values.size() != 1) FailInvalid("its ", what, " must be one number");
  return values[0];
}

bool NodeContext::Needs(int64_t output) const {
  return output < output_count() && !source_.output(output)->uses().empty();
}

Values NodeContext::LowerAs(Dialect dialect, std::string_view op, const Values& inputs,
                            Attributes attributes, std::vector<DType> output_dtypes) const {
  const Handler* handler = registry().Find(dialect, op);
  if (handler == nullptr) FailUnsupported(kNoHandler);
  Graph scratch(dialect);
  Node& node = *scratch.AddNode(std::string(op), source_.name, {});
  node.attributes = std::move(attributes);
  registry().RulesOf(dialect).add_defaults(node);
  for (const Value* input : inputs)
    node.AddInput(input != nullptr ? scratch.AddInput(input->name, input->type) : nullptr);
  if (output_dtypes.empty()) output_dtypes = {node.input(0)->dtype()};
  for (const DType dtype : output_dtypes) scratch.AddOutput("", node.AddOutput({dtype, {}}));
  NodeContext context(node, inputs, builder_, lowering_);
  return (*handler)(context);
}

Values NodeContext::Run(Builder& builder, const Graph& graph, const Values& inputs) const {
  return lowering_.LowerGraph(builder, source_, graph, inputs);
}

int64_t ResolveAxis(int64_t axis, const Value* x, int64_t added_axes) {
  if (x->has_rank()) return NormalizeAxis(axis, x->rank() + added_axes);
  NormalizeAxis(axis, kMaxRank);
  return axis;
}

}  // namespace tf2onnx
