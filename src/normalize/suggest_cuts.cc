#include "normalize/suggest_cuts.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

bool Computes(const Node& node) {
  return !IsOneOf(node.op, {"Identity", "Shape", "ShapeN", "Size", "Rank"});
}

class CutFinder {
 public:
  CutFinder(const Interface& interface, const NodeSet& avoided)
      : interface_(interface),
        avoided_(avoided),
        order_(interface.NeededNodes()),
        inputs_(interface.InputValues()),
        fed_(Downstream(inputs_)) {}

  // Avoided nodes that are nearer the outputs than the inputs.
  NodeSet LateNodes() const {
    absl::flat_hash_map<const Node*, int64_t> depth;
    absl::flat_hash_map<const Node*, int64_t> height;
    for (const Node* node : order_) {
      int64_t deepest = 0;
      for (const Node* before : Producers(node->inputs()))
        deepest = std::max(deepest, depth[before]);
      depth[node] = fed_.contains(node) ? deepest + 1 : 0;
    }
    NodeSet late;
    for (const Node* node : std::views::reverse(order_)) {
      const int64_t own = height[node] + 1;
      for (const Node* before : Producers(node->inputs())) {
        height[before] = std::max(height[before], own);
      }
      if (avoided_.contains(node) && depth[node] > own) late.insert(node);
    }
    return late;
  }

  // Ends the model in front of the `late` nodes, and starts it behind the other avoided ones.
  std::optional<Cut> Find(const NodeSet& late) const {
    NodeSet dropped = late;
    Values late_values;
    for (const Node* node : late) {
      for (Value* output : node->outputs()) late_values.push_back(output);
    }
    dropped.merge(Downstream(late_values));
    return FindInFrontOf(dropped);
  }

  // With the nodes that read what can't be an input.
  NodeSet LeftOut() const {
    NodeSet left_out;
    for (const Node* node : order_) {
      const auto is_untypable = [&](const Value* input) {
        return left_out.contains(input->producer()) && !ExistsInOnnx(input->dtype());
      };
      if (avoided_.contains(node) || std::ranges::any_of(node->inputs(), is_untypable))
        left_out.insert(node);
    }
    return left_out;
  }

  std::optional<Cut> FindInFrontOf(const NodeSet& dropped) const {
    Cut cut;
    cut.outputs = OutputsInFrontOf(dropped);
    ValueSet starts(inputs_.begin(), inputs_.end());
    for (const Node* node : LeftOut()) {
      for (const Value* output : node->outputs()) starts.insert(output);
    }
    std::erase_if(cut.outputs, [&](const Value* output) { return starts.contains(output); });

    ValueSet read;
    for (const Node* node : Upstream(Producers(cut.outputs), Edges::kData, starts)) {
      cut.kept += fed_.contains(node) && Computes(*node);
      for (Value* input : node->inputs()) {
        if (starts.contains(input) && read.insert(input).second) cut.inputs.push_back(input);
      }
    }
    for (const Node* node : order_) cut.total += fed_.contains(node) && Computes(*node);
    const auto is_nameless = [](const Value* value) { return value->name.empty(); };
    std::erase_if(cut.outputs, is_nameless);
    if (cut.kept == 0 || cut.outputs.empty() || std::ranges::any_of(cut.inputs, is_nameless))
      return std::nullopt;
    return cut;
  }

 private:
  Values OutputsInFrontOf(const NodeSet& dropped) const {
    Values outputs;
    ValueSet seen;
    const auto offer = [&](Value* value) {
      const Node* producer = value->producer();
      if (!dropped.contains(producer) && fed_.contains(producer) && ExistsInOnnx(value->dtype()) &&
          seen.insert(value).second) {
        outputs.push_back(value);
      }
    };
    for (Value* output : interface_.OutputValues()) offer(output);
    for (const Node* node : order_) {
      if (dropped.contains(node)) std::ranges::for_each(node->inputs(), offer);
    }
    return outputs;
  }

  const Interface& interface_;
  const NodeSet& avoided_;
  std::vector<Node*> order_;
  Values inputs_;
  NodeSet fed_;
};

}  // namespace

std::vector<Cut> SuggestCuts(const Interface& interface, const NodeSet& avoided) {
  const CutFinder finder(interface, avoided);
  std::vector<Cut> cuts;
  for (const NodeSet& late : {finder.LateNodes(), NodeSet(), avoided}) {
    const std::optional<Cut> cut = finder.Find(late);
    const auto same = [&](const Cut& other) {
      return other.inputs == cut->inputs && other.outputs == cut->outputs;
    };
    if (cut && std::ranges::none_of(cuts, same)) cuts.push_back(*cut);
  }
  std::ranges::stable_sort(cuts, std::greater<>(), &Cut::kept);
  return cuts;
}

std::optional<Cut> CutOut(const Interface& interface, const NodeSet& avoided) {
  const CutFinder finder(interface, avoided);
  return finder.FindInFrontOf(finder.LeftOut());
}

Interface InterfaceAt(const Interface& interface, const Cut& cut) {
  const auto ports_for = [](const Values& values, const std::vector<Port>& known) {
    std::vector<Port> ports = PortsFor(values);
    for (Port& port : ports) {
      const auto same = std::ranges::find(known, port.value, &Port::value);
      if (same != known.end()) port = *same;
    }
    return ports;
  };
  return {ports_for(cut.inputs, interface.inputs), ports_for(cut.outputs, interface.outputs),
          interface.batch};
}

}  // namespace tf2onnx
