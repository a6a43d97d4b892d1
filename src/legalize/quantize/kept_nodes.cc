#include "legalize/quantize/kept_nodes.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/text.h"
#include "ir/regions.h"

namespace tf2onnx {

NodeSet NodesToKeep(Graph& graph, const std::vector<std::string>& items) {
  absl::flat_hash_map<std::string, std::vector<const Node*>> by_name;
  ForEachGraph(graph, [&](const Graph& each) {
    for (const Node& node : each.nodes()) {
      if (node.op != "Constant") by_name[node.name].push_back(&node);
    }
  });
  std::vector<std::string> names;
  for (const auto& [name, nodes] : by_name) names.push_back(name);
  std::ranges::sort(names);
  NodeSet kept;
  const auto keep = [&](const Node& node) {
    kept.insert(&node);
    return false;
  };
  for (const std::string& item : items) {
    std::vector<std::string> found = {item};
    if (!by_name.contains(item)) {
      found = names;
      std::erase_if(found, [&](const std::string& name) { return !MatchesPattern(item, name); });
    }
    if (found.empty()) {
      const std::vector<std::string> near = NearestNames(item, names);
      FailUsage("--keep-float: no operator of the exported model is made from a node ", item,
                near.empty() ? "." : "; did you mean " + near[0] + "?",
                " An activation or a norm that is fused into a layer goes by that layer's name.");
    }
    for (const std::string& name : found) {
      for (const Node* node : by_name.at(name)) {
        keep(*node);
        for (const Graph* region : RegionsOf(*node)) HasNode(*region, keep);
      }
    }
  }
  return kept;
}

}  // namespace tf2onnx
