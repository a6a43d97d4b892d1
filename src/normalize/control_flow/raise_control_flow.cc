#include "normalize/control_flow/raise_control_flow.h"

#include <algorithm>

#include "normalize/control_flow/step_order.h"
#include "tf_ops/flow_ops.h"

namespace tf2onnx {
namespace {

class Raiser {
 public:
  Raiser(const std::vector<Node*>& order, const Scopes& scopes, const ValueSet& cut)
      : scopes_(scopes), cut_(cut), orderer_(order, scopes, cut) {}

  Block Raise(const Values& results, const Scope* scope) const {
    Block block{{}, results};
    for (const NodeGroup& group : orderer_.Order(results, scope)) {
      try {
        block.steps.push_back(StepFor(group));
      } catch (const Error& error) {
        for (const Node* node : group.nodes) block.steps.emplace_back(Tangle{node, error});
      }
    }
    return block;
  }

 private:
  Step StepFor(const NodeGroup& group) const {
    const Node* first = group.nodes[0];
    if (const Error* fault = scopes_.FaultOf(first)) return Tangle{first, *fault};
    if (group.inside == nullptr) return first;
    if (group.inside->is_loop()) return RaiseLoop(group);
    return RaiseConditional(group);
  }

  std::unique_ptr<Conditional> RaiseConditional(const NodeGroup& group) const {
    auto conditional = std::make_unique<Conditional>(group.inside->selector);
    conditional->merges = group.nodes;
    std::vector<const Scope*> branches(group.inside->ways, nullptr);
    std::vector<Values> results(branches.size());
    for (const Node* merge : group.nodes) {
      const Values arrivals = ByBranch(*merge, *group.inside, branches);
      for (size_t i = 0; i < results.size(); ++i) results[i].push_back(arrivals[i]);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      conditional->branches.push_back(branches[i] != nullptr ? Raise(results[i], branches[i])
                                                             : Block{{}, results[i]});
    }
    return conditional;
  }

  // Sorts a Merge's inputs by branch. A constant that lost its control edge is in no branch, so it
  // is assigned to the one branch that has no input.
  Values ByBranch(const Node& merge, const Scope& any, std::vector<const Scope*>& branches) const {
    Values arrivals(branches.size(), nullptr);
    Values outside;
    for (Value* input : merge.inputs()) {
      const Scope* scope = scopes_.Of(input);
      if (Encloses(scope, any.parent)) {
        outside.push_back(input);
      } else if (scope->parent == any.parent && scope->selector == any.selector &&
                 scope->ways == any.ways) {
        arrivals[scope->branch] = input;
        branches[scope->branch] = scope;
      }
    }
    if (outside.size() == 1 && std::ranges::count(arrivals, nullptr) == 1) {
      *std::ranges::find(arrivals, nullptr) = outside[0];
    }
    if (std::ranges::count(arrivals, nullptr) > 0 || arrivals.size() != merge.inputs().size()) {
      FailUnsupported("its inputs are not one from each branch of a conditional");
    }
    return arrivals;
  }

  std::unique_ptr<WhileLoop> RaiseLoop(const NodeGroup& group) const {
    auto loop = std::make_unique<WhileLoop>(group.variables);
    const Node* loop_cond = nullptr;
    for (const Node* exit : group.nodes) {
      const Value* leaving = exit->input(0);
      while (leaving->producer()->op == "Identity" && !leaving->producer()->defect &&
             !cut_.contains(leaving)) {
        leaving = leaving->producer()->input(0);
      }
      const Node* its_cond = LoopCondOf(*leaving->producer());
      const auto variable =
          std::ranges::find(loop->variables, OriginOf(exit->input(0), cut_)->producer());
      if (its_cond == nullptr || (loop_cond != nullptr && its_cond != loop_cond) ||
          leaving->index() != 0 || variable == loop->variables.end()) {
        FailUnsupported("it is not the end of a loop variable");
      }
      loop_cond = its_cond;
      loop->exits.push_back({exit, static_cast<size_t>(variable - loop->variables.begin())});
    }
    Values next;
    for (const Node* variable : loop->variables) {
      next.push_back(BackEdgeOf(*variable)->input(0));
      if (!IsEnter(*InitialValueOf(*variable)->producer()))
        FailUnsupported("its loop has no Enter");
    }
    loop->test = Raise({loop_cond->input(0)}, group.inside);
    loop->body = Raise(next, group.inside);
    return loop;
  }

  const Scopes& scopes_;
  const ValueSet& cut_;
  StepOrderer orderer_;
};

}  // namespace

Block RaiseControlFlow(const Values& results, const std::vector<Node*>& order, const Scopes& scopes,
                       const ValueSet& cut) {
  return Raiser(order, scopes, cut).Raise(results, nullptr);
}

}  // namespace tf2onnx
