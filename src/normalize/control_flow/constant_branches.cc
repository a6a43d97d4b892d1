#include <algorithm>

#include "normalize/control_flow/passes.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/graph_edits.h"
#include "tf_ops/known_scalars.h"

namespace tf2onnx {
namespace {

// Uses TensorFlow's own rule: a Switch makes its untaken outputs dead, a node with a dead input is
// dead, and a Merge forwards its live input.
class BranchTaker {
 public:
  BranchTaker(Graph& graph, const Interface& interface) : graph_(graph), inputs_(interface.Cut()) {}

  void Run(const std::vector<Node*>& order) {
    for (Node* node : order) {
      if (node->defect) continue;
      if (IsMerge(*node)) {
        VisitMerge(*node);
      } else if (HasDeadInput(*node)) {
        Kill(*node);
      } else if (IsSwitch(*node)) {
        VisitSwitch(*node);
      }
    }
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

  // An Identity of the predicate. A control edge starts at a node, so it can't name one output of
  // an outer Switch.
  Node* Pivot(const Node& gate) {
    Value* selector = gate.input(1);
    return AddTypedOp(graph_, "Identity", gate.name, {selector}, selector->dtype())->producer();
  }

  void VisitSwitch(Node& node) {
    const std::optional<double> predicate = KnownScalar(node.input(1), inputs_);
    const auto is_input = [&](const Value* output) { return inputs_.contains(output); };
    if (!predicate || std::ranges::any_of(node.outputs(), is_input)) return;
    const int64_t last = node.output_count() - 1;
    const int64_t taken =
        *predicate >= 0 && *predicate < last ? static_cast<int64_t>(*predicate) : last;
    for (Value* output : node.outputs()) {
      Value* branch = AddTypedOp(graph_, "Identity", node.name, {node.input(0)}, output->dtype());
      branch->producer()->control_inputs = node.control_inputs;
      // The predicate may be the only edge that keeps this branch inside an outer one.
      if (!inputs_.contains(node.input(1)))
        branch->producer()->control_inputs.push_back(Pivot(node));
      Supersede(output, branch);
      if (output->index() != taken) Kill(*branch->producer());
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

  Graph& graph_;
  ValueSet inputs_;
  NodeSet dead_;
};

}  // namespace

void TakeConstantBranches(Graph& graph, Interface& interface) {
  if (std::ranges::none_of(graph.nodes(), IsSwitch)) return;
  // An output's tensor may be replaced. A temporary node that reads the outputs tracks that.
  Node& holder = *graph.AddNode("NoOp", "", interface.OutputValues());
  BranchTaker(graph, interface).Run(interface.NeededNodes(Edges::kDataAndControl));
  for (size_t i = 0; i < interface.outputs.size(); ++i)
    interface.outputs[i].value = holder.input(i);
  graph.Erase(&holder);
}

}  // namespace tf2onnx
