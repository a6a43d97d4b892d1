#include "optimizer/moves/compose_moves.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "ir/axes.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/moves/passes.h"
#include "optimizer/moves/rearrangement.h"
#include "optimizer/moves/sizes.h"

namespace tf2onnx {
namespace {

// What a chain costs as it is.
struct ChainCost {
  explicit ChainCost(const MoveChain& chain) {
    bool is_shared = false;
    for (const Node* move : chain.moves | std::views::reverse) {
      const Value* x = move->input(0);
      if (move->op == "Transpose" &&
          !KeepsElementOrder(x->dims(), move->attributes.Get<Ints>("perm"))) {
        ++transposes;
        own_transposes += is_shared ? 0 : 1;
      }
      slices_many_axes = slices_many_axes || (move->op == "Slice" && x->rank() > kMostGpuAxes);
      is_shared = is_shared || CountReaders(x) > 1;
    }
  }

  int64_t transposes = 0;
  // Those that no other chain needs.
  int64_t own_transposes = 0;
  bool slices_many_axes = false;
};

bool EndsChain(const Node& move) {
  const std::vector<Use>& uses = move.output()->uses();
  return uses.size() != 1 || !IsMove(uses[0].node) || uses[0].node->op == "Transpose" ||
         uses[0].node->op == "Slice";
}

Value* Composed(Builder& b, const Node& node) {
  if (!IsMove(&node) || !EndsChain(node)) return nullptr;
  const MoveChain chain(node);
  const ChainCost cost(chain);
  if (chain.moves.size() < 2 || (cost.transposes < 2 && !cost.slices_many_axes &&
                                 !(cost.transposes == 1 && IsIdentity(chain.whole.Order().perm))))
    return nullptr;
  const auto steps = chain.whole.Order().InSteps();
  if (!steps) return nullptr;
  const int64_t transposes = std::ssize(*steps);
  const bool saves = transposes == 0 || transposes < cost.own_transposes ||
                     (cost.slices_many_axes && transposes <= cost.transposes);
  return saves ? chain.whole.Build(b, node.output()->dims()) : nullptr;
}

// As Slices, the parts of packed queries, keys and values can each be a chain of their own.
Values SplitIntoSlices(Builder& b, const Node& split) {
  constexpr int64_t kMostParts = 8;
  Value* x = split.input(0);
  if (!IsMove(x->producer()) || x->rank() <= kMostGpuAxes || split.output_count() > kMostParts)
    return {};
  const int64_t axis = NormalizeAxis(split.attributes.Get<int64_t>("axis"), x->rank());
  Values parts;
  int64_t begin = 0;
  for (const Value* part : split.outputs()) {
    if (!part->has_rank() || !part->dim(axis).is_static()) return {};
    const int64_t end = begin + part->dim(axis).value();
    parts.push_back(b.Slice(x, axis, std::exchange(begin, end), end));
  }
  return parts;
}

}  // namespace

Value* MovedWithFourAxes(Builder& b, const Node& move) {
  if (!IsMove(&move)) return nullptr;
  Rearrangement alone(move.input(0));
  return alone.Add(move) ? alone.Build(b, move.output()->dims()) : nullptr;
}

bool ComposeMoves(Graph& graph) {
  const bool split = RewriteNodes(graph, [](Builder& b, Node& node) {
    return node.op == "Split" ? SplitIntoSlices(b, node) : Values{};
  });
  if (!RewriteNodes(graph, [](Builder& b, Node& node) { return OneOrNone(Composed(b, node)); }))
    return split;
  ReadSizesFromNeededTensors(graph);
  return true;
}

}  // namespace tf2onnx
