#include "verify/quantized_sources.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "ir/regions.h"

namespace tf2onnx {
namespace {

bool HoldsOpWith(const Node& node, std::initializer_list<std::string_view> parts) {
  const auto has_part = [&](const Node& each) {
    return std::ranges::any_of(
        parts, [&](std::string_view part) { return absl::StrContains(each.op, part); });
  };
  return has_part(node) || std::ranges::any_of(RegionsOf(node), [&](const Graph* region) {
           return HasNode(*region, has_part);
         });
}

bool RoundsData(const Node& node) {
  return HoldsOpWith(node, {"DynamicQuantize", "QAttention", "QGemm", "QLinear", "QuantizeLinear"});
}

}  // namespace

const Node* FindQuantizedNode(const Interface& interface) {
  for (const Node* node : interface.NeededNodes()) {
    if (RoundsData(*node) ||
        HoldsOpWith(*node, {"Bnb4", "Dequantize", "Integer", "NBits", "QEmbed", "Quantized"}))
      return node;
  }
  return nullptr;
}

NodeSet NodesAfterRounding(const Interface& interface) {
  Values rounded;
  for (const Node* node : interface.NeededNodes()) {
    if (RoundsData(*node)) std::ranges::copy(node->outputs(), std::back_inserter(rounded));
  }
  NodeSet nodes = Downstream(rounded);
  for (const Value* value : rounded) nodes.insert(value->producer());
  return nodes;
}

}  // namespace tf2onnx
