#include "interface/suggest_cuts.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/strip.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/scopes.h"

namespace tf2onnx {
namespace {

bool Computes(const Node& node) { return node.op != "Identity" && !ReadsOnlyShape(node); }

// A part that gives only sizes and positions would be of no use.
bool WorksOnElements(const Cut& cut, const std::vector<Node*>& nodes, const Values& state) {
  ValueSet carried(cut.inputs.begin(), cut.inputs.end());
  for (const Value* input : state) carried.erase(input);
  const auto is_carried = [&](const Value* value) { return carried.contains(value); };
  // What a loop's body gives reaches its exits in a later round.
  for (size_t known = 0;
       known != carried.size() && std::ranges::none_of(cut.outputs, is_carried);) {
    known = carried.size();
    for (const Node* node : nodes) {
      if (ReadsOnlyShape(*node) || std::ranges::none_of(node->inputs(), is_carried)) continue;
      for (const Value* output : node->outputs()) carried.insert(output);
    }
  }
  return std::ranges::any_of(cut.outputs, is_carried);
}

// A TensorArray's "flow" is a float that only orders its steps, and stands for all that it holds.
ValueSet FlowsAmong(const std::vector<Node*>& nodes) {
  Values pending;
  for (const Node* node : nodes) {
    if (!node->op.starts_with("TensorArray") || node->defect) continue;
    const std::string_view step = absl::StripPrefix(node->op, "TensorArray");
    const bool gives_flow = step == "V3" || step == "GradV3" || step.starts_with("Write") ||
                            step.starts_with("Scatter") || step.starts_with("Split") ||
                            step.starts_with("Unpack");
    if (gives_flow) pending.push_back(node->outputs().back());
  }
  ValueSet flows;
  while (!pending.empty()) {
    const Value* flow = pending.back();
    pending.pop_back();
    if (!flows.insert(flow).second) continue;
    for (const Use& use : flow->uses()) {
      const Node& user = *use.node;
      if (IsSwitch(user)) {
        std::ranges::copy(user.outputs(), std::back_inserter(pending));
      } else if (IsMerge(user) || IsEnter(user) || IsExit(user) || IsNextIteration(user) ||
                 (user.op == "Identity" && !user.defect)) {
        pending.push_back(user.output());
      }
    }
  }
  return flows;
}

class CutFinder {
 public:
  CutFinder(const Interface& interface, const NodeSet& avoided)
      : interface_(interface),
        avoided_(avoided),
        order_(interface.NeededNodes()),
        inputs_(interface.InputValues()),
        fed_(Downstream(Interface{WithoutState(interface.inputs)}.InputValues())),
        cut_(interface.Cut()),
        flows_(FlowsAmong(order_)),
        scopes_(interface.NeededNodes(Edges::kDataAndControl), cut_) {
    for (const Port& input : interface.inputs) {
      if (input.is_state) state_.push_back(input.value);
    }
  }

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
    NodeSet left_out = avoided_;
    for (std::vector<const Node*> pending(avoided_.begin(), avoided_.end()); !pending.empty();) {
      const Node* node = pending.back();
      pending.pop_back();
      for (const Value* output : node->outputs()) {
        if (CanBePort(output)) continue;
        for (const Use& use : output->uses()) {
          if (left_out.insert(use.node).second) pending.push_back(use.node);
        }
      }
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
    const std::vector<Node*> kept = Upstream(Producers(cut.outputs), Edges::kData, starts);
    for (const Node* node : kept) {
      cut.kept += fed_.contains(node) && Computes(*node);
      for (Value* input : node->inputs()) {
        if (starts.contains(input) && read.insert(input).second) cut.inputs.push_back(input);
      }
    }
    for (const Node* node : order_) cut.total += fed_.contains(node) && Computes(*node);
    if (cut.kept == 0 || !WorksOnElements(cut, kept, state_)) return std::nullopt;
    return cut;
  }

 private:
  // A tensor inside a loop or a branch has no one value for each run.
  bool CanBePort(const Value* value) const {
    return cut_.contains(value) || (ExistsInOnnx(value->dtype()) && !value->name.empty() &&
                                    !flows_.contains(value) && scopes_.Of(value) == nullptr);
  }

  // With the nodes that give what can't be an output.
  NodeSet WithProducersOfHiddenInputs(NodeSet dropped) const {
    std::vector<const Node*> pending(order_.begin(), order_.end());
    std::erase_if(pending, [&](const Node* node) { return !dropped.contains(node); });
    while (!pending.empty()) {
      const Node* node = pending.back();
      pending.pop_back();
      for (const Value* input : node->inputs()) {
        if (input != nullptr && !CanBePort(input) && dropped.insert(input->producer()).second)
          pending.push_back(input->producer());
      }
    }
    return dropped;
  }

  Values OutputsInFrontOf(const NodeSet& given_up) const {
    const NodeSet dropped = WithProducersOfHiddenInputs(given_up);
    Values outputs;
    ValueSet seen;
    const auto offer = [&](Value* value) {
      if (value == nullptr) return;
      const Node* producer = value->producer();
      if (!given_up.contains(producer) && fed_.contains(producer) && CanBePort(value) &&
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
  Values state_;
  NodeSet fed_;
  ValueSet cut_;
  ValueSet flows_;
  Scopes scopes_;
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
