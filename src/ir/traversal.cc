#include "ir/traversal.h"

#include <deque>

#include "absl/container/flat_hash_map.h"
#include "base/printable.h"
#include "ir/cycle_error.h"

namespace tf2onnx {

std::vector<Node*> Upstream(const std::vector<Node*>& roots, Edges edges, const ValueSet& cut) {
  struct Frame {
    Node* node;
    size_t next_edge = 0;
  };
  absl::flat_hash_map<const Node*, bool> finished;
  std::vector<Node*> order;
  std::vector<Frame> stack;
  // Grows while we walk: the back edges of loops are followed last.
  std::deque<Node*> starts(roots.begin(), roots.end());
  for (; !starts.empty(); starts.pop_front()) {
    if (finished.emplace(starts.front(), false).second) stack.push_back({starts.front()});
    while (!stack.empty()) {
      Node* node = stack.back().node;
      const size_t edge = stack.back().next_edge++;
      const size_t data_edges = node->inputs().size();
      Node* before = nullptr;
      if (edge < data_edges) {
        const Value* input = node->inputs()[edge];
        if (input != nullptr && !cut.contains(input)) before = input->producer();
      } else if (edges == Edges::kDataAndControl &&
                 edge < data_edges + node->control_inputs.size()) {
        before = node->control_inputs[edge - data_edges];
      } else {
        finished[node] = true;
        order.push_back(node);
        stack.pop_back();
      }
      if (before == nullptr) continue;
      if (before->op == "NextIteration" || before->op == "RefNextIteration") {
        starts.push_back(before);
      } else if (const auto [state, is_new] = finished.emplace(before, false); is_new) {
        stack.push_back({before});
      } else if (!state->second) {
        throw CycleError(ErrorKind::kInvalidInput,
                         "the graph has a cycle through the node " + Escaped(before->name));
      }
    }
  }
  return order;
}

std::vector<Node*> Producers(const Values& values, const ValueSet& cut) {
  std::vector<Node*> nodes;
  for (const Value* value : values) {
    if (value != nullptr && value->producer() != nullptr && !cut.contains(value))
      nodes.push_back(value->producer());
  }
  return nodes;
}

NodeSet Downstream(const Values& sources) {
  NodeSet reached;
  std::vector<const Value*> pending(sources.begin(), sources.end());
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const Use& use : value->uses()) {
      if (!reached.insert(use.node).second) continue;
      for (int64_t i = 0; i < use.node->output_count(); ++i) pending.push_back(use.node->output(i));
    }
  }
  return reached;
}

void EraseUnusedNodes(Graph& graph) {
  for (auto after = graph.nodes().end(); after != graph.nodes().begin();) {
    Node& node = *std::prev(after);
    if (node.IsUsed()) {
      --after;
    } else {
      graph.Erase(&node);
    }
  }
}

}  // namespace tf2onnx
