#include "normalize/calls/inlining_costs.h"

#include <algorithm>

#include "base/limits.h"

namespace tf2onnx {
namespace {

// A model that exceeds a limit still gets its smallest calls inlined, as the outputs may need only
// those. They may use this share of the limit, which keeps a refusal fast.
constexpr double kShareAfterExcess = 0.02;

FunctionOutline::Call CallAt(const Node& node, const std::string& callee) {
  return {callee, std::ssize(node.name), std::ssize(node.inputs()),
          IsFunctionalControlFlow(node.op)};
}

}  // namespace

void InliningCosts::Cost::Add(const Cost& other) {
  nodes += other.nodes;
  bytes += other.bytes;
  depth = std::max(depth, other.depth);
}

double InliningCosts::Cost::Share() const {
  return std::max(nodes / kMostNodesAfterInlining, bytes / kMostBytesAfterInlining);
}

void InliningCosts::RefuseExcess(Graph& graph) {
  std::vector<std::pair<Node*, Cost>> calls;
  Cost total;
  for (Node& node : graph.nodes()) {
    const Cost cost = node.defect ? Cost() : OfNode(node);
    if (cost.depth > kDeepestCall) {
      node.defect = Error(ErrorKind::kUnsupported,
                          absl::StrCat("calls nest more than ", kDeepestCall, " deep"));
    } else if (cost.depth > 0) {
      total.Add(calls.emplace_back(&node, cost).second);
    }
  }
  if (total.Share() <= 1) return;

  const Error excess(
      ErrorKind::kUnsupported,
      total.nodes > kMostNodesAfterInlining
          ? absl::StrCat("inlining gives more than ", kMostNodesAfterInlining, " nodes")
          : absl::StrCat("inlining gives more than ", kMostBytesAfterInlining >> 20,
                         " MiB of names and attributes"));
  std::ranges::stable_sort(calls, {}, [](const auto& call) { return call.second.Share(); });
  Cost kept;
  for (const auto& [node, cost] : calls) {
    kept.Add(cost);
    if (kept.Share() > kShareAfterExcess) node->defect = excess;
  }
}

void InliningCosts::CountIfUnforeseen(const std::string& caller, const Node& call,
                                      const std::string& callee) {
  if (!functions_.Has(callee) || !with_open_calls_.contains(caller)) return;
  unforeseen_.Add(OfCall(CallAt(call, callee)));
  if (unforeseen_.Share() > kShareAfterExcess) {
    FailUnsupported("functions that are passed to others as attributes give more than ",
                    kMostNodesAfterInlining * kShareAfterExcess, " nodes, or as much in names");
  }
}

InliningCosts::Cost InliningCosts::OfNode(const Node& node) {
  Cost cost;
  const auto add_call = [&](const std::string& callee) {
    if (!functions_.Has(callee)) return;
    cost.Add(OfCall(CallAt(node, callee)));
  };
  add_call(node.op);
  for (const auto& [name, value] : node.attributes) {
    if (const auto* function = std::get_if<FunctionRef>(&value)) add_call(function->name);
    if (const auto* branches = std::get_if<std::vector<FunctionRef>>(&value)) {
      for (const FunctionRef& branch : *branches) add_call(branch.name);
    }
  }
  return cost;
}

InliningCosts::Cost InliningCosts::OfCall(const FunctionOutline::Call& call) {
  Cost cost = OfFunction(call.function);
  // An argument may pass through an Identity or a Switch.
  cost.nodes += 1 + call.argument_count;
  // Half of what FlattenControlFlow makes for a While, which has two calls. An If takes less.
  if (call.is_control_flow) cost.nodes += 7 + 3 * call.argument_count;
  cost.bytes += cost.nodes * (1 + call.name_length);
  ++cost.depth;
  return cost;
}

InliningCosts::Cost InliningCosts::OfFunction(const std::string& function) {
  if (const auto found = known_.find(function); found != known_.end()) return found->second;
  if (std::ssize(under_way_) > kDeepestCall) return {.depth = kDeepestCall};
  under_way_.insert(function);
  const FunctionOutline outline = OutlineOf(functions_, function);
  if (outline.has_open_calls) with_open_calls_.insert(function);
  Cost cost = {static_cast<double>(outline.nodes), static_cast<double>(outline.bytes)};
  for (const FunctionOutline::Call& call : outline.calls) {
    if (under_way_.contains(call.function)) {
      recursions_.emplace(function, call.function);
    } else {
      cost.Add(OfCall(call));
    }
  }
  under_way_.erase(function);
  return known_[function] = cost;
}

}  // namespace tf2onnx
