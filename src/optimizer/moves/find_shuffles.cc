#include <cmath>
#include <utility>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/pixel_blocks.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/moves/passes.h"
#include "optimizer/moves/rearrangement.h"
#include "optimizer/moves/shuffles.h"
#include "optimizer/moves/sizes.h"

namespace tf2onnx {
namespace {

bool MovesLike(const Rearrangement& moves, const Dims& dims, const Ints& perm) {
  Rearrangement other(moves.source());
  return other.Transpose(dims, perm) && other.Order().Merged().SameAs(moves.Order().Merged());
}

Value* AsChannelShuffle(Builder& b, const Rearrangement& moves) {
  Value* x = moves.source();
  const int64_t channels = x->dim(1).value();
  Ints perm = Iota(0, x->rank() + 1);
  std::swap(perm[1], perm[2]);
  for (int64_t rows = 2; rows < channels; ++rows) {
    if (channels % rows != 0) continue;
    Dims dims = x->dims();
    dims[1] = channels / rows;
    dims.insert(dims.begin() + 1, rows);
    if (MovesLike(moves, dims, perm))
      return b.Gather(x, b.Vector(ShuffledPlaces(rows, channels / rows)), 1);
  }
  return nullptr;
}

Value* AsPixelShuffle(Builder& b, const Rearrangement& moves, const Dims& result) {
  Value* x = moves.source();
  const bool to_space = result[1].value() < x->dim(1).value();
  const Dims& deep = to_space ? x->dims() : result;
  const Dims& wide = to_space ? result : x->dims();
  const int64_t block = std::llround(std::sqrt(deep[1].value() / wide[1].value()));
  const Dim channels = wide[1];
  if (block < 2 || !deep[1].SameAs(channels * block * block) ||
      !SameDims(wide, {deep[0], channels, deep[2] * block, deep[3] * block}))
    return nullptr;
  for (const BlockOrder order : {BlockOrder::kBlocksFirst, BlockOrder::kChannelsFirst}) {
    const bool blocks_first = order == BlockOrder::kBlocksFirst;
    const Dims dims = blocks_first ? Dims{deep[0], block, block, channels, deep[2], deep[3]}
                                   : Dims{deep[0], channels, block, block, deep[2], deep[3]};
    const Ints perm = blocks_first ? Ints{0, 3, 4, 1, 5, 2} : Ints{0, 1, 4, 2, 5, 3};
    if (to_space && MovesLike(moves, dims, perm)) return DepthToSpace(b, x, block, order);
    if (!to_space && MovesLike(moves, Pick(dims, perm), Inverse(perm)))
      return SpaceToDepth(b, x, block, order);
  }
  return nullptr;
}

Value* AsShuffle(Builder& b, const Node& node) {
  if (node.op != "Reshape" || !IsMove(&node) || MadeBy(node.input(0), "Transpose") == nullptr)
    return nullptr;
  const Dims& result = node.output()->dims();
  const auto has_channels = [](const Dims& dims) {
    return dims.size() > 2 && dims[1].is_static() && dims[1].value() <= kMostShuffledChannels;
  };
  const std::vector<const Node*> chain = MoveChain(node).moves;
  // The shuffle may start anywhere in the chain.
  for (size_t first = 0; has_channels(result) && first < chain.size(); ++first) {
    Value* x = chain[first]->input(0);
    if (x->rank() != std::ssize(result) || !has_channels(x->dims()) || !IsFloat(x->dtype()))
      continue;
    Rearrangement moves(x);
    size_t next = first;
    while (next < chain.size() && moves.Add(*chain[next])) ++next;
    if (next < chain.size() || !moves.TakesAll() || IsIdentity(moves.Order().perm)) continue;
    Value* y = SameDims(x->dims(), result) ? AsChannelShuffle(b, moves)
               : x->rank() == 4            ? AsPixelShuffle(b, moves, result)
                                           : nullptr;
    if (y != nullptr) return y;
  }
  return nullptr;
}

}  // namespace

bool FindShuffles(Graph& graph) {
  if (!RewriteNodes(graph, [](Builder& b, Node& node) { return OneOrNone(AsShuffle(b, node)); }))
    return false;
  ReadSizesFromNeededTensors(graph);
  return true;
}

}  // namespace tf2onnx
