#include "ir/regions.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/traversal.h"

namespace tf2onnx {

std::vector<Graph*> RegionsOf(const Node& node) {
  std::vector<Graph*> regions;
  for (const auto& [name, value] : node.attributes) {
    const auto* region = std::get_if<Region>(&value);
    if (region == nullptr) continue;
    regions.resize(std::max<size_t>(regions.size(), region->position + 1));
    regions[region->position] = region->graph.get();
  }
  return regions;
}

int64_t OwnInputCount(const Node& node) {
  int64_t count = std::ssize(node.inputs());
  for (const Graph* region : RegionsOf(node)) count -= region->capture_count();
  return count;
}

Value* CapturedBy(const Node& node, const Value* region_input) {
  int64_t index = region_input->index() - region_input->graph()->own_input_count();
  if (index < 0) return nullptr;
  for (const Graph* region : RegionsOf(node)) {
    if (region == region_input->graph()) break;
    index += region->capture_count();
  }
  return node.input(OwnInputCount(node) + index);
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
