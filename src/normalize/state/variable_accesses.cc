#include "normalize/state/variable_accesses.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/strip.h"
#include "ir/match.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

class AccessFinder {
 public:
  AccessFinder(const std::vector<Node*>& order, const ValueSet& cut) : order_(order), cut_(cut) {}

  std::list<VariableAccesses> Run() {
    for (Node* node : order_) {
      positions_.emplace(node, positions_.size());
      if (node->defect) continue;
      if (IsVariable(*node)) {
        variables_.emplace_back().variable = node;
        handles_[node->output()] = {&variables_.back()};
      }
      for (int64_t i = 0; i < std::ssize(node->inputs()); ++i) {
        const auto handle = handles_.find(node->input(i));
        if (handle != handles_.end() && !cut_.contains(node->input(i)))
          Visit({node, i}, handle->second);
      }
    }
    for (VariableAccesses& variable : variables_) {
      OrderReads(variable);
      FindHiddenWrite(variable);
    }
    return std::move(variables_);
  }

 private:
  struct Handle {
    VariableAccesses* variable;
    // The outermost Switch or Enter that the handle passed. The variable counts as read there.
    const Node* gate = nullptr;
    bool is_in_loop = false;
  };

  void Visit(Use use, Handle handle) {
    Node& node = *use.node;
    VariableAccesses& variable = *handle.variable;
    const bool is_resource = variable.variable->op == "VarHandleOp";
    const bool is_first = use.index == 0;
    // An optimizer step also writes its slot variables, such as momentum, which it takes directly.
    const bool is_slot = IsOptimizerStep(node) &&
                         (is_resource || node.input(use.index)->producer() == variable.variable);
    if ((is_first && IsVariableWrite(node)) || is_slot) {
      variable.writes.push_back({&node, handle.gate != nullptr});
      if (handle.is_in_loop) variable.opaque_user = &node;
      if (is_first && !is_resource && node.output_count() > 0 && node.op != "CountUpTo")
        handles_[node.output()] = handle;
    } else if (IsOneOf(node.op, {"Identity", "RefIdentity"}) &&
               (is_resource || node.control_inputs.empty())) {
      // An Identity of a reference shares its buffer, so the read happens where its result is used.
      variable.aliases.push_back(&node);
      handles_[node.output()] = handle;
    } else if (is_first && IsGate(node)) {
      if (is_resource) variable.aliases.push_back(&node);
      if (handle.gate == nullptr) variable.reads.push_back({use});
      const Handle inside = {&variable, handle.gate != nullptr ? handle.gate : &node,
                             handle.is_in_loop || IsEnter(node)};
      for (const Value* output : node.outputs()) handles_[output] = inside;
    } else if (is_resource && !(is_first && IsVariableRead(node))) {
      variable.opaque_user = &node;
    } else {
      variable.reads.push_back({use, -1, handle.gate});
      if (handle.gate != nullptr && node.op.ends_with("Identity")) handles_[node.output()] = handle;
    }
  }

  static void FindHiddenWrite(VariableAccesses& variable) {
    absl::flat_hash_map<const Node*, int64_t> seen_by;
    for (const auto& [use, sees, gate] : variable.reads) {
      seen_by[use.node] = sees;
      if (sees >= 0 && (variable.writes[sees].is_guarded || (gate && seen_by[gate] != sees))) {
        variable.opaque_user = variable.writes[sees].node;
      }
    }
  }

  // A read that no edge orders after a write is taken to run before it.
  void OrderReads(VariableAccesses& variable) const {
    if (variable.reads.empty()) return;
    const size_t last_read = positions_.at(variable.reads.back().use.node);
    for (int64_t w = 0; w < std::ssize(variable.writes); ++w) {
      NodeSet after = {variable.writes[w].node};
      const auto is_after = [&](const Node* node) { return after.contains(node); };
      for (size_t i = positions_.at(variable.writes[w].node) + 1; i <= last_read; ++i) {
        if (std::ranges::any_of(Producers(order_[i]->inputs(), cut_), is_after) ||
            std::ranges::any_of(order_[i]->control_inputs, is_after)) {
          after.insert(order_[i]);
        }
      }
      after.erase(variable.writes[w].node);
      for (VariableAccesses::Read& read : variable.reads) {
        if (is_after(read.use.node)) read.sees = w;
      }
    }
  }

  const std::vector<Node*>& order_;
  const ValueSet& cut_;
  absl::flat_hash_map<const Node*, size_t> positions_;
  absl::flat_hash_map<const Value*, Handle> handles_;
  std::list<VariableAccesses> variables_;
};

}  // namespace

std::list<VariableAccesses> FindVariableAccesses(const std::vector<Node*>& order,
                                                 const ValueSet& cut) {
  return AccessFinder(order, cut).Run();
}

bool IsVariableWrite(const Node& node) {
  const std::string_view op = absl::StripPrefix(node.op, "Resource");
  const bool scatters =
      op.starts_with("Scatter") && !IsOneOf(op, {"ScatterNd", "ScatterNdNonAliasingAdd"});
  return scatters || IsOptimizerStep(node) || op.starts_with("Assign") ||
         IsOneOf(op, {"StridedSliceAssign", "CountUpTo", "RngReadAndSkip", "RngSkip"});
}

bool IsVariableRead(const Node& node) {
  return IsOneOf(node.op, {"ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape",
                           "VarIsInitializedOp", "IsVariableInitialized", "DisableCopyOnRead"});
}

}  // namespace tf2onnx
