#include "optimizer/algebra/fusion.h"

#include <utility>

#include "absl/container/flat_hash_map.h"

namespace tf2onnx {

bool FuseNodes(Graph& graph, std::string_view pass, const Log& log, const Fusion& fusion,
               NewNodes new_nodes) {
  // The name is part of the key because a new node may get the address of an erased one.
  absl::flat_hash_map<std::pair<const Node*, std::string>, std::string> reasons;
  const auto rule = [&](Builder& b, const Node& node) {
    WhyNot why_not;
    Value* fused = fusion(b, node, why_not);
    if (fused == nullptr && !why_not.reason().empty())
      reasons[{&node, node.name}] = why_not.reason();
    return OneOrNone(fused);
  };
  const bool changed = RewriteNodes(graph, rule, new_nodes);
  if (reasons.empty()) return changed;
  // The first nodes of a formula often look like a near miss of it. So a node is not reported if
  // a later fusion erased it, or if its only user is a near miss too.
  for (const Node& node : graph.nodes()) {
    const auto found = reasons.find({&node, node.name});
    if (found == reasons.end()) continue;
    const std::vector<Use>& uses = node.output()->uses();
    if (uses.size() == 1 && reasons.contains({uses[0].node, uses[0].node->name})) continue;
    log.Detail(pass, ": not fused at ", node.name, ": ", found->second);
  }
  return changed;
}

}  // namespace tf2onnx
