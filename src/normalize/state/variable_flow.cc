#include "normalize/state/variable_flow.h"

#include <algorithm>

#include "normalize/state/plain_accesses.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/graph_edits.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

// Gives one variable a tensor for each of its changes. Each is an Identity that gets its input
// last, as a write's operand may be a read of this or another variable.
class VariableWiring {
 public:
  VariableWiring(Graph& graph, ScopeGates* gates, VariableFlow::Variable& variable)
      : graph_(graph),
        gates_(gates),
        variable_(variable),
        history_(variable.history),
        initial_(variable.accesses.variable->output()) {}

  void WireReads() {
    initial_->type = VariableType(*variable_.accesses.variable);
    for (Node* alias : variable_.accesses.aliases) {
      if (!IsGate(*alias)) TurnIntoIdentity(*alias, alias->input(0));
      alias->attributes.Set("T", initial_->dtype());
      for (Value* output : alias->outputs()) output->type.dtype = initial_->dtype();
    }
    for (const Change& change : history_.changes) Open(change);
    variable_.values = {initial_};
    for (const Tensors& tensors : tensors_) variable_.values.push_back(tensors.after);
    if (history_.last != VariableHistory::kNone)
      variable_.values.push_back(tensors_[history_.last].after);
    for (const VariableHistory::Read& read : history_.reads) {
      // The handle's own way to the read now carries the value from before the run.
      if (read.sees != VariableHistory::kNone)
        read.use.node->SetInput(read.use.index, SeenBy(read));
    }
  }

  void WireChanges(VariableFlow& flow) {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      const Change& change = history_.changes[i];
      const Tensors& tensors = tensors_[i];
      if (change.inside == nullptr) {
        WireWrite(change, tensors, flow);
        continue;
      }
      Values ends = tensors.starts;
      for (size_t branch = 0; branch < ends.size(); ++branch) {
        if (change.lasts[branch] != VariableHistory::kNone)
          ends[branch] = tensors_[change.lasts[branch]].after;
      }
      if (change.inside->is_loop()) {
        tensors.next->producer()->SetInputs(ends);
      } else {
        tensors.after->producer()->SetInputs(
            {AddMerge(graph_, change.write->name + "/Merge", ends)->output()});
      }
    }
  }

  // A write's output is the variable's new value. CountUpTo and RngReadAndSkip give the old one.
  void RemoveWrites() const {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (history_.changes[i].inside != nullptr) continue;
      Node& write = *history_.changes[i].write;
      if (write.output_count() == 0) {
        KeepInScope(write, history_.changes[i].scope, tensors_[i].before);
        TurnIntoNoOp(write);
      } else {
        const bool gives_old = write.op.ends_with("CountUpTo") || write.op == "RngReadAndSkip";
        TurnIntoIdentity(write, gives_old ? tensors_[i].before : tensors_[i].after);
      }
    }
  }

 private:
  using Change = VariableHistory::Change;

  struct Tensors {
    Value* before;
    Value* after;
    // At the start of a loop's body, or of each branch.
    Values starts;
    // For a loop: in its condition, and at the end of its body.
    Value* tested = nullptr;
    Value* next = nullptr;
  };

  Value* Pending(const std::string& name) {
    return AddTypedOp(graph_, "Identity", name, {}, initial_->dtype());
  }

  void Open(const Change& change) {
    Value* before = initial_;
    if (change.previous != VariableHistory::kNone) {
      before = tensors_[change.previous].after;
    } else if (change.parent != VariableHistory::kNone) {
      before = tensors_[change.parent].starts[change.scope->branch];
    }
    const std::string& name = change.write->name;
    if (change.inside == nullptr) {
      tensors_.push_back({before, Pending(name + "/new_value")});
    } else if (change.inside->is_loop()) {
      Value* next = Pending(name + "/next_value");
      const auto [tested, start, after] =
          gates_->AddLoopVariable(before, next, *change.inside, name);
      tensors_.push_back({before, after, {start}, tested, next});
    } else {
      tensors_.push_back({before, Pending(name + "/merged_value"),
                          gates_->AddSwitch(before, *change.inside, *change.write)->outputs()});
    }
  }

  Value* SeenBy(const VariableHistory::Read& read) {
    const Change& change = history_.changes[read.sees];
    const Tensors& tensors = tensors_[read.sees];
    const Node& user = *read.use.node;
    if (!read.sees_start) return gates_->Bring(tensors.after, change.scope, read.scope, user);
    Value* start =
        gates_->IsInConditionOf(*change.inside, user) ? tensors.tested : tensors.starts[0];
    return gates_->Bring(start, change.inside, read.scope, user);
  }

  void WireWrite(const Change& change, const Tensors& tensors, VariableFlow& flow) {
    const Node& write = *change.write;
    Node& result = *tensors.after->producer();
    Value* after = ValueAfterWrite(graph_, write, tensors.before);
    result.SetInputs({after != nullptr ? after : tensors.before});
    KeepInScope(result, change.scope, tensors.before);
    if (after != nullptr) return;
    flow.lost_writes[&result] = absl::StrCat(write.name, " (", write.op, ")");
    result.op = write.op;
    result.defect = Error(ErrorKind::kUnsupported,
                          absl::StrCat("this kind of write to the variable ",
                                       variable_.accesses.variable->name, " is not supported"));
  }

  // The handle may have been the only input that made the node run just with its branch or body.
  void KeepInScope(Node& node, const Scope* scope, Value* inside) const {
    if (scope == nullptr) return;
    node.control_inputs.push_back(
        AddTypedOp(graph_, "Identity", node.name + "/pivot", {inside}, inside->dtype())
            ->producer());
  }

  Graph& graph_;
  ScopeGates* gates_;
  VariableFlow::Variable& variable_;
  const VariableHistory& history_;
  Value* initial_;
  // For each change.
  std::vector<Tensors> tensors_;
};

}  // namespace

VariableFlow TurnIntoDataFlow(Graph& graph, ScopeGates* gates,
                              std::vector<VariableFlow::Variable> variables,
                              const std::vector<Node*>& order) {
  VariableFlow flow = {std::move(variables)};
  std::vector<VariableWiring> wirings;
  wirings.reserve(flow.variables.size());
  for (VariableFlow::Variable& variable : flow.variables)
    wirings.emplace_back(graph, gates, variable).WireReads();
  for (VariableWiring& wiring : wirings) wiring.WireChanges(flow);
  std::ranges::for_each(wirings, &VariableWiring::RemoveWrites);
  for (Node* node : order) {
    if (IsVariableRead(*node) && !node->defect && node->input(0)->dtype() != DType::kResource)
      TurnIntoPlainRead(graph, *node);
  }
  return flow;
}

}  // namespace tf2onnx
