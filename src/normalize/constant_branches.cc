#include "normalize/constant_branches.h"

#include <algorithm>

#include "ir/match.h"
#include "normalize/graph_edits.h"
#include "normalize/inline_calls.h"
#include "normalize/known_scalars.h"

namespace tf2onnx {
namespace {

bool IsIf(const Node& node) { return IsOneOf(node.op, {"If", "StatelessIf"}); }
bool IsSwitch(const Node& node) { return IsOneOf(node.op, {"Switch", "RefSwitch"}); }

// Follows TensorFlow's own rule: a Switch makes one output dead, a node with a dead input is dead,
// and a Merge hands on what is alive.
class BranchTaker {
 public:
  BranchTaker(Graph& graph, const Interface& interface) : graph_(graph), inputs_(interface.Cut()) {}

  // Returns whether an If became a call, which must be inlined and may hold more conditionals.
  bool Run(const std::vector<Node*>& order) {
    bool made_call = false;
    for (Node* node : order) {
      if (node->defect) continue;
      if (IsOneOf(node->op, {"Merge", "RefMerge"})) {
        VisitMerge(*node);
      } else if (HasDeadInput(*node)) {
        Kill(*node);
      } else if (IsSwitch(*node)) {
        VisitSwitch(*node);
      } else if (IsIf(*node)) {
        made_call = VisitIf(*node) || made_call;
      }
    }
    return made_call;
  }

 private:
  bool IsDead(const Value* value) const {
    return !inputs_.contains(value) && dead_.contains(value->producer());
  }

  bool HasDeadInput(const Node& node) const {
    return std::ranges::any_of(node.inputs(), [&](const Value* in) { return IsDead(in); }) ||
           std::ranges::any_of(node.control_inputs, [&](Node* in) { return dead_.contains(in); });
  }

  void Kill(Node& node) {
    dead_.insert(&node);
    node.defect = Error(ErrorKind::kInvalidInput, "it is in a branch that is never taken");
  }

  void VisitSwitch(Node& node) {
    const std::optional<double> predicate = KnownScalar(node.input(1), inputs_);
    if (!predicate || inputs_.contains(node.output(0)) || inputs_.contains(node.output(1))) return;
    for (Value* output : node.outputs()) {
      Value* branch = AddTypedOp(graph_, "Identity", node.name, {node.input(0)}, output->dtype());
      branch->producer()->control_inputs = node.control_inputs;
      Supersede(output, branch);
      if ((output->index() == 1) != (*predicate != 0)) Kill(*branch->producer());
    }
    TurnIntoNoOp(node);
  }

  void VisitMerge(Node& node) {
    std::erase_if(node.control_inputs, [&](const Node* input) { return dead_.contains(input); });
    Ints alive;
    bool any_dead = false;
    for (int64_t i = 0; i < std::ssize(node.inputs()); ++i) {
      any_dead = any_dead || IsDead(node.input(i));
      const bool is_back_edge = node.input(i)->producer()->op.ends_with("NextIteration");
      if (!IsDead(node.input(i)) && !is_back_edge) alive.push_back(i);
    }
    if (!any_dead || alive.size() > 1) return;
    if (alive.empty()) {
      Kill(node);
      return;
    }
    Supersede(node.output(1), AddConst(graph_, node.name + "/value_index",
                                       Tensor::FromInts(DType::kInt32, {}, alive)));
    TurnIntoIdentity(node, node.input(alive[0]));
  }

  bool VisitIf(Node& node) const {
    if (std::ranges::any_of(node.outputs(), [&](Value* out) { return inputs_.contains(out); }))
      return false;
    const Value* condition = node.input(0);
    const std::optional<double> predicate = KnownScalar(condition, inputs_);
    // A condition that is no scalar counts as true whenever it has elements.
    const auto is_vector = [](const Node* step) {
      return step->op == "Const" && step->output()->rank() > 0;
    };
    if (!predicate ||
        (condition->producer()->op != "Squeeze" &&
         std::ranges::any_of(Upstream({condition->producer()}, Edges::kData), is_vector))) {
      return false;
    }
    const auto* branch =
        node.attributes.GetIf<FunctionRef>(*predicate != 0 ? "then_branch" : "else_branch");
    if (branch == nullptr) return false;
    node.attributes.Set("f", FunctionRef(*branch));
    node.op = "StatefulPartitionedCall";
    node.SetInputs(Values(node.inputs().begin() + 1, node.inputs().end()));
    return true;
  }

  Graph& graph_;
  ValueSet inputs_;
  NodeSet dead_;
};

}  // namespace

void TakeConstantBranches(Graph& graph, FunctionLibrary& functions, Interface& interface) {
  constexpr int kDeepestNesting = 100;
  const auto is_conditional = [](const Node& node) { return IsIf(node) || IsSwitch(node); };
  if (std::ranges::none_of(graph.nodes(), is_conditional)) return;
  // A port's tensor may be superseded, so each is held by a user that follows it.
  Node& holder = *graph.AddNode("NoOp", "", interface.OutputValues());
  for (int depth = 0; depth < kDeepestNesting; ++depth) {
    const bool made_call =
        BranchTaker(graph, interface).Run(interface.NeededNodes(Edges::kDataAndControl));
    if (made_call) InlineCalls(graph, functions);
    for (size_t i = 0; i < interface.outputs.size(); ++i)
      interface.outputs[i].value = holder.input(i);
    if (!made_call) break;
  }
  graph.Erase(&holder);
}

}  // namespace tf2onnx
