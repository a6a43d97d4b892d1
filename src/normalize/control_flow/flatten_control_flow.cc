#include "normalize/control_flow/flatten_control_flow.h"

#include "tf_ops/graph_edits.h"

namespace tf2onnx {
namespace {

std::vector<DType> TypesOf(const Values& values) {
  std::vector<DType> types;
  for (const Value* value : values) types.push_back(value->dtype());
  return types;
}

class Flattener {
 public:
  Flattener(Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  Flattened Conditional() {
    const bool is_case = node_.op.ends_with("Case");
    const std::vector<FunctionRef> functions =
        is_case ? node_.attributes.Get<std::vector<FunctionRef>>("branches")
                : std::vector{Function("else_branch"), Function("then_branch")};
    if (functions.empty()) FailInvalid("it has no branches");
    Value* selector = is_case ? Add("Identity", node_.input(0)) : ToBool(node_.input(0));
    selector->producer()->control_inputs = node_.control_inputs;
    const int64_t count = std::ssize(functions);
    std::vector<Node*> gates;
    for (Value* input : node_.inputs()) {
      gates.push_back(Switch(gates.empty() ? selector : input, selector, is_case ? count : 0));
    }

    std::vector<Values> arrivals(node_.output_count());
    Values finished;
    for (int64_t branch = 0; branch < count; ++branch) {
      Value* pivot = Add("Identity", gates[0]->output(branch));
      Values arguments;
      for (size_t i = 1; i < gates.size(); ++i) arguments.push_back(gates[i]->output(branch));
      const std::string role = is_case ? absl::StrCat("branch", branch) : branch ? "then" : "else";
      Node* call = Call(functions[branch], role, arguments, TypesOf(node_.outputs()), pivot);
      for (Value* result : call->outputs()) arrivals[result->index()].push_back(result);
      finished.push_back(Add("Identity", pivot));
      finished.back()->producer()->control_inputs = {call};
    }
    for (const Values& values : arrivals) result_.results.push_back(Merge(values)->output());
    result_.done = Merge(finished);
    return result_;
  }

  Flattened Loop() {
    const FunctionRef test = Function("cond");
    const FunctionRef body = Function("body");
    if (TypesOf(node_.inputs()) != TypesOf(node_.outputs())) {
      FailInvalid("its inputs and outputs differ in type");
    }
    // An extra loop variable carries no data. Constants and side effects get control edges to it,
    // so that they run once in each iteration.
    Values initial = node_.inputs();
    initial.push_back(Flag(initial.empty() ? node_.control_inputs
                                           : std::vector{Add("Identity", initial[0])->producer()}));
    Values current;
    for (Value* value : initial) {
      Value* entered = Add("Enter", value);
      entered->producer()->attributes.Set("frame_name", node_.name);
      entered->producer()->attributes.Set("is_constant", false);
      entered->producer()->control_inputs = node_.control_inputs;
      current.push_back(Merge({entered, entered})->output());
    }
    Node* test_call =
        Call(test, "cond", {current.begin(), current.end() - 1}, {DType::kUnknown}, current.back());
    Node* goes_on =
        graph_.AddNode("LoopCond", node_.name + "/LoopCond", {ToBool(test_call->output())});
    goes_on->AddOutput({DType::kBool, std::nullopt});

    Values arguments;
    for (Value* value : current) {
      const Node* gate = Switch(value, goes_on->output(), 0);
      result_.results.push_back(Add("Exit", gate->output(0)));
      arguments.push_back(gate->output(1));
    }
    Value* pivot = Add("Identity", arguments.back());
    arguments.pop_back();
    Node* body_call = Call(body, "body", arguments, TypesOf(arguments), pivot);
    Values next = body_call->outputs();
    next.push_back(Flag({body_call}));
    for (size_t i = 0; i < next.size(); ++i) {
      current[i]->producer()->SetInput(1, Add("NextIteration", next[i]));
    }
    result_.done = result_.results.back()->producer();
    result_.results.pop_back();
    return result_;
  }

 private:
  FunctionRef Function(std::string_view attribute) const {
    return node_.attributes.Get<FunctionRef>(attribute);
  }

  Value* Add(const std::string& op, Value* input) {
    return AddTypedOp(graph_, op, absl::StrCat(node_.name, "/", op), {input}, input->dtype());
  }

  Value* Flag(const std::vector<Node*>& after) {
    Value* flag = AddConst(graph_, node_.name + "/flag", Tensor::FromInts(DType::kBool, {}, {1}));
    flag->producer()->control_inputs = after;
    return flag;
  }

  Value* ToBool(Value* value) {
    Value* truth = Add("ToBool", value);
    truth->type.dtype = DType::kBool;
    return truth;
  }

  Node* Switch(Value* value, Value* selector, int64_t ways) {
    return AddSwitchOn(graph_, node_.name + (ways > 0 ? "/_SwitchN" : "/Switch"), value, selector,
                       ways);
  }

  Node* Merge(const Values& values) { return AddMerge(graph_, node_.name + "/Merge", values); }

  Node* Call(const FunctionRef& function, const std::string& role, const Values& arguments,
             const std::vector<DType>& results, const Value* pivot) {
    Node* call =
        graph_.AddNode("StatefulPartitionedCall", absl::StrCat(node_.name, "/", role), arguments);
    call->attributes.Set("f", function);
    call->control_inputs = {pivot->producer()};
    for (const DType dtype : results) call->AddOutput({dtype, std::nullopt});
    return result_.calls.emplace_back(call);
  }

  Graph& graph_;
  const Node& node_;
  Flattened result_;
};

}  // namespace

Flattened FlattenControlFlow(Graph& graph, const Node& node) {
  Flattener flattener(graph, node);
  return node.op.ends_with("While") ? flattener.Loop() : flattener.Conditional();
}

}  // namespace tf2onnx
