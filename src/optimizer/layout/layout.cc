// For one permutation, each op that can run in any layout runs either as it is or permuted. A
// tensor that is needed in both layouts costs a Transpose, so the best choice is a minimum cut:
// the source side is "permuted", and the sink side is "as it is".
#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/simplify.h"
#include "optimizer/cleanup/passes.h"
#include "optimizer/layout/layout_rules.h"
#include "optimizer/layout/min_cut.h"
#include "optimizer/layout/passes.h"

namespace tf2onnx {
namespace {

// Each Transpose costs about the same, so the cut minimizes their count. Their sizes break ties.
int64_t TransposeCost(Dims dims, const Ints& perm) {
  constexpr int64_t kPerTranspose = 1000;
  dims.insert(dims.begin(), perm.size() - dims.size(), 1);
  if (KeepsElementOrder(dims, perm)) return 1;
  double doublings = 0;
  for (const Dim& dim : dims) doublings += dim.is_static() ? std::log2(1.0 + dim.value()) : 0;
  return kPerTranspose + static_cast<int64_t>(doublings);
}

bool PutsChannelsFirst(const Ints& perm) { return perm == ToChannelsFirst(std::ssize(perm)); }

bool PutsImageChannelsLast(const Ints& perm) {
  return perm.size() >= 4 && perm == ToChannelsLast(std::ssize(perm));
}

enum class LayoutFor { kOnnx, kExport };

bool TouchesFloat16(const Node& node) {
  return node.op == "Cast" &&
         (node.input(0)->dtype() == DType::kFloat16 || node.output()->dtype() == DType::kFloat16);
}

class LayoutChoice {
 public:
  LayoutChoice(const Graph& graph, const Ints& perm, LayoutFor use)
      : perm_(perm), back_(Inverse(perm)), use_(use) {
    for (const Node& node : graph.nodes()) {
      // An export transposes only in float32.
      if (use == LayoutFor::kExport && TouchesFloat16(node)) continue;
      if (const auto plan = PlanLayout(node, perm)) flexible_[&node] = {*plan, cut_.AddVertex()};
    }
    for (const Value* input : graph.inputs()) AddTensor(input);
    for (const Node& node : graph.nodes()) {
      for (int64_t i = 0; i < node.output_count(); ++i) AddTensor(node.output(i));
    }
  }

  NodeSet PermutedNodes() {
    // Runtimes fuse an activation into the convolution above only in the same layout.
    const bool wins_ties =
        use_ == LayoutFor::kOnnx ? PutsChannelsFirst(perm_) : PutsImageChannelsLast(perm_);
    const std::vector<bool> permuted =
        cut_.Solve(wins_ties ? MinCut::Prefer::kSourceSide : MinCut::Prefer::kSinkSide);
    NodeSet nodes;
    for (const auto& [node, flexible] : flexible_) {
      if (permuted[flexible.vertex]) nodes.insert(node);
    }
    return nodes;
  }

 private:
  struct Flexible {
    LayoutPlan plan;
    int vertex;
  };
  // The vertex that decides a node's layout, or nothing if both layouts cost the node the same.
  using Side = std::optional<int>;

  const Flexible* FlexibleUser(const Use& use) const {
    const auto found = flexible_.find(use.node);
    const bool is_data = found != flexible_.end() && use.index < found->second.plan.data_inputs;
    return is_data ? &found->second : nullptr;
  }

  // A Transpose into the permuted layout vanishes if its input is permuted. A Transpose out of it
  // vanishes if its users run permuted. If the permutation is its own inverse, a Transpose could
  // be either, and its users decide which it counts as.
  Side TransposeSide(const Node& transpose, bool as_user) const {
    const Ints& own = transpose.attributes.Get<Ints>("perm");
    if (own != perm_ && own != back_) return std::nullopt;
    const auto is_flexible = [&](const Use& use) { return FlexibleUser(use) != nullptr; };
    const bool enters = perm_ != back_
                            ? own == perm_
                            : std::ranges::none_of(transpose.output()->uses(), is_flexible);
    return enters == as_user ? MinCut::kSource : MinCut::kSink;
  }

  Side ProducerSide(const Node* producer) const {
    if (producer != nullptr && producer->op == "Transpose") return TransposeSide(*producer, false);
    const auto found = flexible_.find(producer);
    const bool follows = found != flexible_.end() && found->second.plan.permutes_results;
    return follows ? found->second.vertex : MinCut::kSink;
  }

  Side UserSide(const Use& use) const {
    if (use.node->op == "Shape") return std::nullopt;
    if (use.node->op == "Transpose") return TransposeSide(*use.node, true);
    const Flexible* user = FlexibleUser(use);
    return user != nullptr ? user->vertex : MinCut::kSink;
  }

  void AddTensor(const Value* value) {
    if (value->constant() != nullptr || !value->has_rank() || value->rank() > std::ssize(perm_)) {
      return;
    }
    const int64_t cost = TransposeCost(value->dims(), perm_);
    if (value->rank() < std::ssize(perm_)) {
      if (ElementCount(value->dims()).Is(1)) return;
      // An operand of lower rank needs a Transpose of its own if its user runs permuted.
      for (const Use& use : value->uses()) {
        if (const Flexible* user = FlexibleUser(use))
          cut_.AddEdge(user->vertex, MinCut::kSink, cost);
      }
      return;
    }
    // The edge between these two is cut exactly if the producer and users differ in layout.
    const int any_permuted = cut_.AddVertex();
    const int all_permuted = cut_.AddVertex();
    cut_.AddEdge(any_permuted, all_permuted, cost);
    const auto connect = [&](const Side side) {
      if (side && side != MinCut::kSink) cut_.AddEdge(*side, any_permuted, MinCut::kUncuttable);
      if (side && side != MinCut::kSource) cut_.AddEdge(all_permuted, *side, MinCut::kUncuttable);
    };
    connect(ProducerSide(value->producer()));
    for (const Use& use : value->uses()) connect(UserSide(use));
  }

  Ints perm_;
  Ints back_;
  LayoutFor use_;
  absl::flat_hash_map<const Node*, Flexible> flexible_;
  MinCut cut_;
};

// The layouts that the graph's Transposes lead into or out of, channels-first ones in front.
std::vector<Ints> CandidateLayouts(const Graph& graph) {
  constexpr size_t kMostLayouts = 16;
  std::set<Ints> perms;
  for (const Node& node : graph.nodes()) {
    if (node.op != "Transpose") continue;
    perms.insert(node.attributes.Get<Ints>("perm"));
    perms.insert(Inverse(node.attributes.Get<Ints>("perm")));
  }
  std::vector<Ints> layouts(perms.begin(), perms.end());
  std::ranges::stable_partition(layouts, PutsChannelsFirst);
  layouts.resize(std::min(layouts.size(), kMostLayouts));
  return layouts;
}

bool OptimizeAmong(Graph& graph, const std::vector<Ints>& layouts, LayoutFor use) {
  bool changed = false;
  for (const Ints& perm : layouts) {
    const NodeSet permuted = LayoutChoice(graph, perm, use).PermutedNodes();
    if (permuted.empty()) continue;
    RewriteNodes(graph, [&](Builder& builder, Node& node) {
      if (permuted.contains(&node)) return RunPermuted(builder, node, perm);
      return OneOrNone(node.op == "Transpose" || node.op == "Shape" ? Simplify(builder, node)
                                                                    : nullptr);
    });
    MergeDuplicates(graph);
    changed = true;
  }
  // With no op between two convolutions, their Transposes meet.
  return changed || RewriteNodes(graph, [](Builder& builder, Node& node) {
           const bool meets =
               node.op == "Transpose" && MadeBy(node.input(0), "Transpose") != nullptr;
           return OneOrNone(meets ? Simplify(builder, node) : nullptr);
         });
}

}  // namespace

bool OptimizeLayout(Graph& graph) {
  return OptimizeAmong(graph, CandidateLayouts(graph), LayoutFor::kOnnx);
}

bool OptimizeImageLayout(Graph& graph) {
  std::vector<Ints> layouts = CandidateLayouts(graph);
  std::erase_if(layouts, std::not_fn(PutsImageChannelsLast));
  return OptimizeAmong(graph, layouts, LayoutFor::kExport);
}

bool OptimizeExportLayout(Graph& graph) {
  return OptimizeAmong(graph, CandidateLayouts(graph), LayoutFor::kExport);
}

}  // namespace tf2onnx
