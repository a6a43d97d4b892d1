#include "loader/keras/node_maker.h"

#include "base/limits.h"

namespace tf2onnx {

CallArguments CallArguments::On(const Flows& flows) {
  CallArguments call;
  KerasJson list = KerasJson::array();
  for (const Flow& flow : flows) list.push_back(call.Add(flow));
  call.args.push_back(flows.size() == 1 ? list[0] : list);
  return call;
}

KerasJson CallArguments::Add(const Flow& flow) {
  KerasJson json;
  if (flow.value == nullptr) return json;
  json[kInputTag] = operands.size();
  operands.push_back(flow);
  return json;
}

Flows CallArguments::FlowsIn(const KerasJson& argument) const {
  if (argument.contains(kInputTag)) return {operands.at(argument[kInputTag].get<size_t>())};
  Flows flows;
  if (!argument.is_structured()) return flows;
  for (const KerasJson& item : argument) {
    if (item.is_null()) flows.emplace_back();
    std::ranges::copy(FlowsIn(item), std::back_inserter(flows));
  }
  return flows;
}

const KerasJson& CallArguments::Argument(size_t position, std::string_view name) const {
  return position < args.size() ? args[position] : MemberOrNull(kwargs, name);
}

Flows CallArguments::FirstArgument() const {
  for (const char* name : {"inputs", "query", "sequences", "x", "data"}) {
    if (!Argument(0, name).is_null()) return FlowsIn(Argument(0, name));
  }
  return {};
}

Node* NodeMaker::Bare(const std::string& op, const std::string& name, const Values& inputs,
                      int64_t output_count) {
  output_total_ += output_count - 1;
  if (output_total_ > kMostDeclaredTensors)
    FailUnsupported("its layers have more than ", kMostDeclaredTensors, " further outputs");
  Node* node = graph_.AddNode(op, names_.Take(name), inputs);
  for (int64_t i = 0; i < output_count; ++i)
    node->AddOutput({})->name = absl::StrCat(node->name, ":", i);
  return node;
}

Value* NodeMaker::Constant(const std::string& name, const Tensor& tensor) {
  Node* node = Bare("Const", name, {});
  node->attributes.Set("value", tensor);
  node->output()->type = tensor.type();
  return node->output();
}

Node* NodeMaker::Call(const std::string& op, const std::string& name, KerasJson settings,
                      const CallArguments& call, int64_t output_count, const Values& weights,
                      std::vector<std::string> roles) {
  Values inputs;
  for (const Flow& operand : call.operands) inputs.push_back(operand.value);
  inputs.insert(inputs.end(), weights.begin(), weights.end());
  Node* node = Bare(op, name, inputs, output_count);
  node->attributes =
      ToAttributes({version_, std::move(settings), call.args, call.kwargs, std::move(roles)});
  return node;
}

Value* NodeMaker::Step(const std::string& op, const std::string& name, const Values& inputs,
                       KerasJson settings, const KerasJson& more) {
  CallArguments call;
  for (Value* input : inputs) call.args.push_back(call.Add({input}));
  if (!more.is_null()) call.args.push_back(more);
  return Call(op, name, std::move(settings), call)->output();
}

}  // namespace tf2onnx
