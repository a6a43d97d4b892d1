#include "ir/regions.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/traversal.h"

namespace tf2onnx {

std::vector<Graph*> RegionsOf(const Node& node) {
  std::vector<Graph*> regions;
  if (node.op != "If" && node.op != "Loop") return regions;
  for (const char* name : {"body", "then_branch", "else_branch"}) {
    if (const auto* region = node.attributes.GetIf<Region>(name)) {
      regions.push_back(region->graph.get());
    }
  }
  return regions;
}

int64_t OwnInputCount(const Node& node) {
  if (node.op == "If") return 1;
  if (node.op == "Loop") return kFirstCarried + node.attributes.Get<int64_t>(kCarriedCount);
  return std::ssize(node.inputs());
}

Value* CapturedBy(const Node& node, const Value* region_input) {
  const int64_t index = region_input->index();
  if (node.op == "Loop") return index >= OwnInputCount(node) ? node.input(index) : nullptr;
  const Graph* first = RegionsOf(node).at(0);
  return node.input(1 + index + (region_input->graph() == first ? 0 : std::ssize(first->inputs())));
}

void TrimRegions(Node& node) {
  const std::vector<Graph*> regions = RegionsOf(node);
  if (regions.empty()) return;
  Values inputs = Pick(node.inputs(), Iota(0, OwnInputCount(node)));
  std::vector<Ints> kept;
  for (Graph* region : regions) {
    EraseUnusedNodes(*region);
    kept.emplace_back();
    for (const Value* input : region->inputs()) {
      Value* captured = CapturedBy(node, input);
      if (captured != nullptr && input->uses().empty()) continue;
      kept.back().push_back(input->index());
      if (captured != nullptr) inputs.push_back(captured);
    }
  }
  for (size_t i = 0; i < regions.size(); ++i) regions[i]->KeepInputs(kept[i]);
  node.SetInputs(inputs);
}

void ForEachGraph(Graph& graph, const std::function<void(Graph&)>& visit) {
  for (Node& node : graph.nodes()) {
    for (Graph* region : RegionsOf(node)) ForEachGraph(*region, visit);
    TrimRegions(node);
  }
  visit(graph);
}

bool HasNode(const Graph& graph, const std::function<bool(const Node&)>& matches) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    return matches(node) || std::ranges::any_of(RegionsOf(node), [&](const Graph* region) {
             return HasNode(*region, matches);
           });
  });
}

}  // namespace tf2onnx
