#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "normalize/state/variable_history.h"

namespace tf2onnx {

struct VariableFlow {
  struct Variable {
    VariableAccesses accesses;
    VariableHistory history;
    // Its value before the run, after each change, and at the end if it has any.
    Values values;
  };
  std::vector<Variable> variables;
  // The writes that have no plain op: the node of each one's new value, and its name for messages.
  absl::flat_hash_map<const Node*, std::string> lost_writes;
};

// Replaces the reads and writes of variables by ops on plain tensors. For example, AssignAdd(v, x)
// becomes AddV2(v, x), and later reads of v take that sum. `order` has the nodes of one run.
// A variable that a loop writes becomes a loop variable, and a conditional gets a Merge for it.
// `gates` may be null if there are no writes.
VariableFlow TurnIntoDataFlow(Graph& graph, ScopeGates* gates,
                              std::vector<VariableFlow::Variable> variables,
                              const std::vector<Node*>& order);

}  // namespace tf2onnx
