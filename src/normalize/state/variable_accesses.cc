#include "normalize/state/variable_accesses.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/strip.h"
#include "ir/match.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

bool StartsLoopVariable(const Node& node) {
  return IsEnter(node) && !node.attributes.GetOr("is_constant", false);
}

class AccessFinder {
 public:
  AccessFinder(const std::vector<Node*>& order, const ValueSet& cut) : order_(order), cut_(cut) {}

  std::list<VariableAccesses> Run() {
    for (Node* node : order_) {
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
    return std::move(variables_);
  }

 private:
  struct Handle {
    VariableAccesses* variable;
    bool has_passed_gate = false;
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
      variable.writes.push_back(&node);
      if (is_first && !is_resource && node.output_count() > 0 && node.op != "CountUpTo")
        handles_[node.output()] = handle;
    } else if (IsOneOf(node.op, {"Identity", "RefIdentity"}) &&
               (is_resource || node.control_inputs.empty())) {
      // An Identity of a reference shares its buffer, so the read happens where its result is used.
      variable.aliases.push_back(&node);
      handles_[node.output()] = handle;
    } else if (is_first && IsGate(node) && (is_resource || !StartsLoopVariable(node))) {
      if (is_resource) variable.aliases.push_back(&node);
      for (const Value* output : node.outputs()) handles_[output] = {&variable, true};
    } else if (is_resource && !(is_first && IsVariableRead(node))) {
      variable.opaque_user = &node;
    } else {
      variable.reads.push_back(use);
      if (handle.has_passed_gate && node.op.ends_with("Identity")) handles_[node.output()] = handle;
    }
  }

  const std::vector<Node*>& order_;
  const ValueSet& cut_;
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
