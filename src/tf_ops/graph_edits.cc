#include "tf_ops/graph_edits.h"

namespace tf2onnx {

Value* AddOpFor(Graph& graph, const Node& served, const std::string& op, const Values& inputs,
                DType dtype, Attributes attributes) {
  Node* node = graph.AddNode(op, absl::StrCat(served.name, "/", op), inputs);
  node->attributes = std::move(attributes);
  return node->AddOutput({dtype, std::nullopt});
}

Value* AddCastFor(Graph& graph, const Node& served, Value* x, DType dtype) {
  return AddOpFor(graph, served, "Cast", {x}, dtype,
                  {{"SrcT", x->dtype()}, {"DstT", dtype}, {"Truncate", false}});
}

Value* AddTypedOp(Graph& graph, std::string op, std::string name, const Values& inputs,
                  DType dtype) {
  Node* node = graph.AddNode(std::move(op), std::move(name), inputs);
  node->attributes.Set("T", dtype);
  return node->AddOutput({dtype, std::nullopt});
}

Value* AddConst(Graph& graph, std::string name, Tensor tensor) {
  Node* node = graph.AddNode("Const", std::move(name), {});
  node->AddOutput({});
  TurnIntoConst(*node, std::move(tensor));
  return node->output();
}

Node* AddSwitchOn(Graph& graph, std::string name, Value* value, Value* selector, int64_t ways) {
  Node* gate = AddTypedOp(graph, ways > 0 ? "_SwitchN" : "Switch", std::move(name),
                          {value, selector}, value->dtype())
                   ->producer();
  if (ways > 0) gate->attributes.Set("num_outs", ways);
  while (gate->output_count() < (ways > 0 ? ways : 2)) gate->AddOutput(gate->output()->type);
  return gate;
}

Node* AddMerge(Graph& graph, std::string name, const Values& arrivals) {
  Node* merge =
      AddTypedOp(graph, "Merge", std::move(name), arrivals, arrivals[0]->dtype())->producer();
  merge->attributes.Set("N", std::ssize(arrivals));
  merge->AddOutput({DType::kInt32, std::nullopt});
  return merge;
}

void TurnIntoIdentity(Node& node, Value* input) {
  node.op = "Identity";
  node.attributes = {{"T", input->dtype()}};
  node.SetInputs({input});
  node.output()->type.dtype = input->dtype();
}

void TurnIntoConst(Node& node, Tensor tensor) {
  node.op = "Const";
  node.output()->type = tensor.type();
  node.attributes = {{"dtype", tensor.dtype()}, {"value", std::move(tensor)}};
  node.SetInputs({});
}

void TurnIntoNoOp(Node& node) {
  node.op = "NoOp";
  node.attributes = {};
  node.SetInputs({});
}

void Supersede(Value* value, Value* replacement) {
  replacement->name = std::exchange(value->name, "");
  replacement->quantization = value->quantization;
  value->ReplaceUsesWith(replacement);
}

}  // namespace tf2onnx
