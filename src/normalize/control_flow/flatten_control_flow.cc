#include "normalize/control_flow/flatten_control_flow.h"

#include <algorithm>
#include <functional>

#include "tf_ops/graph_edits.h"
#include "tf_ops/op_defaults.h"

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
    result_.results = Iterate(
        node_.inputs(),
        [&](const Values& now, const Value* pivot) {
          return ToBool(Call(test, "cond", now, {DType::kUnknown}, pivot)->output());
        },
        [&](const Values& now, const Value* pivot) {
          return Call(body, "body", now, TypesOf(now), pivot)->outputs();
        });
    return result_;
  }

  // The loop's variables are the counter, its limit, its step, that step's sign, and the body's.
  Flattened For() {
    constexpr int64_t kOwn = 4;
    const FunctionRef body = Function("body");
    Values initial = node_.inputs();
    initial.insert(initial.begin() + kOwn - 1, Add("Sign", node_.input(2)));
    const Values last = Iterate(
        initial,
        [&](const Values& now, const Value* /*pivot*/) {
          const auto rising = [&](Value* x) { return Op("Mul", {x, now[kOwn - 1]}, x->dtype()); };
          return Op("Less", {rising(now[0]), rising(now[1])}, DType::kBool);
        },
        [&](Values now, const Value* pivot) {
          Values arguments(now.begin() + kOwn - 1, now.end());
          arguments[0] = now[0];
          const Node* call = Call(body, "body", arguments, TypesOf(node_.outputs()), pivot);
          std::ranges::copy(call->outputs(), now.begin() + kOwn);
          now[0] = Op("AddV2", {now[0], now[2]}, DType::kInt32);
          return now;
        });
    result_.results.assign(last.begin() + kOwn, last.end());
    return result_;
  }

  // The loop's variables are the counter, its limit, its step, the node's inputs, and a list for
  // each of its outputs.
  Flattened Map() {
    constexpr int64_t kOwn = 3;
    const FunctionRef function = Function("f");
    const int64_t mapped = std::ssize(node_.attributes.Get<std::vector<DType>>("Targuments"));
    const int64_t first_list = kOwn + std::ssize(node_.inputs());
    const auto& shapes = node_.attributes.Get<std::vector<Shape>>("output_shapes");
    if (mapped == 0 || std::ssize(shapes) != node_.output_count())
      FailInvalid("it needs an argument, and a shape for each output");
    Value* count = Op("Gather", {Op("Shape", {node_.input(0)}, DType::kInt32), Integers({}, {0})},
                      DType::kInt32);
    Values initial = {Integers({}, {0}), count, Integers({}, {1})};
    initial.insert(initial.end(), node_.inputs().begin(), node_.inputs().end());
    for (const Value* output : node_.outputs()) {
      initial.push_back(Op("TensorListReserve", {ElementShape(shapes[output->index()]), count},
                           DType::kVariant, {{"element_dtype", output->dtype()}}));
    }
    const Values last = Iterate(
        initial,
        [&](const Values& now, const Value* /*pivot*/) {
          return Op("Less", {now[0], now[1]}, DType::kBool);
        },
        [&](Values now, const Value* pivot) {
          Values arguments(now.begin() + kOwn, now.begin() + first_list);
          for (int64_t i = 0; i < mapped; ++i)
            arguments[i] = Op("Gather", {arguments[i], now[0]}, arguments[i]->dtype());
          const Node* call = Call(function, "body", arguments, TypesOf(node_.outputs()), pivot);
          for (Value* row : call->outputs()) {
            Value*& list = now[first_list + row->index()];
            list = Op("TensorListSetItem", {list, now[0], row}, DType::kVariant);
          }
          now[0] = Op("AddV2", {now[0], now[2]}, DType::kInt32);
          return now;
        });
    for (const Value* output : node_.outputs()) {
      const Values inputs = {last[first_list + output->index()],
                             ElementShape(shapes[output->index()])};
      result_.results.push_back(Op("TensorListStack", inputs, output->dtype()));
    }
    return result_;
  }

 private:
  // Both are given the loop's variables, and a value for their control edges. The body makes one
  // call. Returns the variables' last values.
  Values Iterate(Values initial, const std::function<Value*(const Values&, const Value*)>& test,
                 const std::function<Values(const Values&, const Value*)>& body) {
    // An extra loop variable carries no data. Constants and side effects get control edges to it,
    // so that they run once in each iteration.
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
    Node* goes_on = graph_.AddNode("LoopCond", node_.name + "/LoopCond",
                                   {test({current.begin(), current.end() - 1}, current.back())});
    goes_on->AddOutput({DType::kBool, std::nullopt});

    Values arguments;
    Values last;
    for (Value* value : current) {
      const Node* gate = Switch(value, goes_on->output(), 0);
      last.push_back(Add("Exit", gate->output(0)));
      arguments.push_back(gate->output(1));
    }
    Value* pivot = Add("Identity", arguments.back());
    arguments.pop_back();
    Values next = body(arguments, pivot);
    next.push_back(Flag({result_.calls.back()}));
    for (size_t i = 0; i < next.size(); ++i) {
      current[i]->producer()->SetInput(1, Add("NextIteration", next[i]));
    }
    result_.done = last.back()->producer();
    last.pop_back();
    return last;
  }

  Value* Op(const char* op, const Values& inputs, DType dtype, Attributes attributes = {}) {
    Value* result = AddOpFor(graph_, node_, op, inputs, dtype, std::move(attributes));
    CompleteAndCheck(*result->producer());
    return result;
  }

  // It waits for the node's input, and so lies in the same loop or branch.
  Value* Integers(const Ints& shape, const Ints& values) {
    Value* constant =
        AddConst(graph_, node_.name + "/Const", Tensor::FromInts(DType::kInt32, shape, values));
    constant->producer()->control_inputs = {Add("Identity", node_.input(0))->producer()};
    return constant;
  }

  Value* ElementShape(const Shape& shape) {
    if (!shape) return Integers({}, {-1});
    Ints sizes;
    for (const Dim& size : *shape) sizes.push_back(size.is_static() ? size.value() : -1);
    return Integers({std::ssize(sizes)}, sizes);
  }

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
  if (node.op == "For") return flattener.For();
  if (node.op == "MapDefun") return flattener.Map();
  return node.op.ends_with("While") ? flattener.Loop() : flattener.Conditional();
}

}  // namespace tf2onnx
