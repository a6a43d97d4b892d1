#include "normalize/state/scope_gates.h"

#include "tf_ops/flow_ops.h"
#include "tf_ops/graph_edits.h"

namespace tf2onnx {

ScopeGates::ScopeGates(Graph& graph, const std::vector<Node*>& order, const ValueSet& cut)
    : graph_(graph), scopes_(order, cut) {
  for (Node* node : order) {
    const Scope* scope = scopes_.Of(node);
    if (scope == nullptr || !scope->is_loop()) continue;
    Loop& loop = loops_[scope];
    if (IsEnter(*node)) loop.enter = node;
    if (node->op == "LoopCond" && !node->defect) loop.loop_cond = node;
  }
  for (auto& [scope, loop] : loops_) {
    if (loop.loop_cond != nullptr) loop.condition = ConditionOf(*loop.loop_cond);
  }
}

NodeSet ScopeGates::ConditionOf(const Node& loop_cond) const {
  const Scope* loop = scopes_.Of(&loop_cond);
  NodeSet condition;
  std::vector<const Node*> pending = {&loop_cond};
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    const Scope* own = scopes_.Of(node);
    const bool ends_body = own == loop && IsNextIteration(*node);
    if (!Encloses(loop, own) || ends_body || !condition.insert(node).second) continue;
    for (const Node* before : Producers(node->inputs())) pending.push_back(before);
    pending.insert(pending.end(), node->control_inputs.begin(), node->control_inputs.end());
  }
  return condition;
}

bool ScopeGates::IsSound(const Node& node) const {
  for (const Scope* scope = LoopAround(scopes_.Of(&node)); scope != nullptr;
       scope = LoopAround(scope->parent)) {
    const auto loop = loops_.find(scope);
    if (loop == loops_.end() || loop->second.enter == nullptr || loop->second.loop_cond == nullptr)
      return false;
  }
  return scopes_.FaultOf(&node) == nullptr;
}

Value* ScopeGates::Bring(Value* value, const Scope* from, const Scope* to, const Node& user) {
  if (to == from || to == nullptr) return value;
  Value* outside = Bring(value, from, to->parent, user);
  if (!to->is_loop()) return AddSwitch(outside, *to, user)->output(to->branch);
  Value* entered = AddEnter(outside, *to, true, user.name);
  if (IsInConditionOf(*to, user)) return entered;
  // The condition runs once more than the body.
  return AddGate(entered, loops_.at(to).loop_cond->output(), 2, user.name)->output(1);
}

Node* ScopeGates::AddSwitch(Value* value, const Scope& branch, const Node& user) {
  Value* selector = branch.selector;
  // Bringing it into the branches around this one too would take exponentially many gates.
  std::vector<const Scope*> loops;
  for (const Scope* scope = branch.parent; !Encloses(scope, scopes_.Of(selector));
       scope = scope->parent) {
    if (scope->is_loop()) loops.insert(loops.begin(), scope);
  }
  for (const Scope* loop : loops) selector = AddEnter(selector, *loop, true, user.name);
  return AddGate(value, selector, branch.ways, user.name);
}

ScopeGates::LoopVariable ScopeGates::AddLoopVariable(Value* first, Value* next, const Scope& loop,
                                                     const std::string& name) {
  const DType dtype = first->dtype();
  Value* current =
      AddMerge(graph_, name + "/Merge",
               {AddEnter(first, loop, false, name),
                AddTypedOp(graph_, "NextIteration", name + "/NextIteration", {next}, dtype)})
          ->output();
  const Node* gate = AddGate(current, loops_.at(&loop).loop_cond->output(), 2, name);
  return {current, gate->output(1),
          AddTypedOp(graph_, "Exit", name + "/Exit", {gate->output(0)}, dtype)};
}

Value* ScopeGates::AddEnter(Value* value, const Scope& loop, bool is_constant,
                            const std::string& name) {
  Value* entered = AddTypedOp(graph_, "Enter", name + "/Enter", {value}, value->dtype());
  Attributes& attributes = entered->producer()->attributes;
  attributes.Set("frame_name", loop.frame);
  attributes.Set("is_constant", is_constant);
  if (const auto* count = loops_.at(&loop).enter->attributes.GetIf<int64_t>("parallel_iterations"))
    attributes.Set("parallel_iterations", *count);
  return entered;
}

Node* ScopeGates::AddGate(Value* value, Value* selector, int64_t ways, const std::string& name) {
  return AddSwitchOn(graph_, name + "/Switch", value, selector,
                     selector->dtype() == DType::kInt32 ? ways : 0);
}

}  // namespace tf2onnx
