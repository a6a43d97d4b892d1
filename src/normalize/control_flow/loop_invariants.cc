
#include "normalize/control_flow/passes.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/graph_edits.h"

namespace tf2onnx {
namespace {

std::vector<Node*> UsersAmong(const Value* value, bool (*is_wanted)(const Node&)) {
  std::vector<Node*> users;
  for (const Use& use : value->uses()) {
    if (use.index == 0 && is_wanted(*use.node)) users.push_back(use.node);
  }
  return users;
}

void Hoist(Graph& graph, Node& merge, const Node& enter) {
  Value* outside = enter.input(0);
  // The old loop variable stays, as side effects may have control edges to it. A resource handle is
  // dropped: it is never their only anchor, and it would prevent freezing its variable.
  const bool keeps_running = outside->dtype() != DType::kResource;
  for (Node* gate : UsersAmong(merge.output(), IsSwitch)) {
    if (LoopCondOf(*gate) == nullptr) continue;
    if (keeps_running) gate->control_inputs.push_back(&merge);
    for (Node* exit : UsersAmong(gate->output(0), IsExit)) {
      exit->control_inputs.clear();
      if (keeps_running) {
        exit->control_inputs = {
            AddTypedOp(graph, "Exit", exit->name, {gate->output(0)}, outside->dtype())->producer()};
      }
      TurnIntoIdentity(*exit, outside);
    }
  }
  Node* invariant =
      AddTypedOp(graph, enter.op, enter.name, {outside}, outside->dtype())->producer();
  invariant->attributes = enter.attributes;
  invariant->attributes.Set("is_constant", true);
  invariant->control_inputs = enter.control_inputs;
  merge.output()->ReplaceUsesWith(invariant->output());
}

}  // namespace

void HoistLoopInvariants(Graph& graph, const Interface& interface) {
  std::vector<Node*> variables;
  for (Node& node : graph.nodes()) {
    if (BackEdgeOf(node) != nullptr) variables.push_back(&node);
  }
  const ValueSet cut = interface.Cut();
  const auto hoist_if_unchanged = [&](Node* merge) {
    const Node& enter = *InitialValueOf(*merge)->producer();
    if (!IsEnter(enter) || cut.contains(merge->output()) || cut.contains(enter.output()) ||
        OriginOf(BackEdgeOf(*merge)->input(0), cut) != merge->output()) {
      return false;
    }
    Hoist(graph, *merge, enter);
    return true;
  };
  // Repeat, since hoisting from an inner loop may make a variable of the outer one invariant.
  while (std::erase_if(variables, hoist_if_unchanged) > 0) {
  }
}

}  // namespace tf2onnx
