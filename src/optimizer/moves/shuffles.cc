// A shuffle reads an axis of `rows * columns` elements as a matrix, and transposes that.
#include <cmath>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/pixel_blocks.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/moves/passes.h"
#include "optimizer/moves/rearrangement.h"
#include "optimizer/moves/sizes.h"

namespace tf2onnx {
namespace {

constexpr int64_t kMostShuffledChannels = 1 << 14;

Ints ShuffledPlaces(int64_t rows, int64_t columns) {
  Ints places;
  for (int64_t i = 0; i < rows * columns; ++i) places.push_back(i % rows * columns + i / rows);
  return places;
}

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

// The indices of a Gather that only reorders `axis`.
std::optional<Ints> ReorderingOf(const Node* gather, int64_t axis) {
  const Tensor* indices = gather != nullptr ? gather->input(1)->constant() : nullptr;
  if (indices == nullptr || indices->rank() != 1 || indices->size() > kMostShuffledChannels)
    return std::nullopt;
  const Value* x = gather->input(0);
  if (!IsPlainTensor(x) || gather->attributes.GetOr<int64_t>("axis", 0) != axis || axis < 0 ||
      !x->dim(axis).Is(indices->size()) || !IsPermutation(indices->ToInts()))
    return std::nullopt;
  return indices->ToInts();
}

// Reorders weights along an axis, which is counted from the last. Null if they would not stay
// weights.
Value* ReorderedWeights(Builder& b, Value* weights, const Ints& places, int64_t axis) {
  if (!IsWeights(weights)) return nullptr;
  if (weights->rank() < -axis || weights->dim(axis).Is(1)) return weights;
  const Node* narrow = NarrowWeights(weights);
  if (narrow == nullptr) {
    Value* reordered = b.Gather(weights, b.Vector(places), weights->rank() + axis);
    return reordered->constant() != nullptr ? reordered : nullptr;
  }
  Values inputs = narrow->inputs();
  for (Value*& input : inputs) {
    input = input->constant() != nullptr ? ReorderedWeights(b, input, places, axis) : nullptr;
    if (input == nullptr) return nullptr;
  }
  return b.Op("Dequantize", inputs, narrow->attributes);
}

// Shared filters stay as they are, so that the file holds them once.
bool HasOwnDenseFilters(const Node& node) {
  return node.op == "Conv" && node.attributes.GetOr<int64_t>("group", 1) == 1 &&
         node.input(1)->uses().size() == 1;
}

// Computes `x` with its channels in another order, by reordering the filters that make it.
Value* ReorderedAbove(Builder& b, const Value* x, const Ints& places, int steps_left) {
  const Node* node = x->producer();
  if (node == nullptr || x->uses().size() != 1 || steps_left == 0) return nullptr;
  Values inputs = node->inputs();
  if (HasOwnDenseFilters(*node)) {
    for (size_t i = 1; i < inputs.size() && inputs[i] != nullptr; ++i) {
      inputs[i] = ReorderedWeights(b, inputs[i], places, -inputs[i]->rank());
      if (inputs[i] == nullptr) return nullptr;
    }
  } else if (IsElementwise(node->op) || IsOneOf(node->op, {"Dequantize", "Quantize"})) {
    for (Value*& input : inputs) {
      if (input == nullptr) continue;
      const bool is_data = input->has_rank() && SameDims(input->dims(), x->dims());
      input = is_data && !IsWeights(input) ? ReorderedAbove(b, input, places, steps_left - 1)
                                           : ReorderedWeights(b, input, places, 1 - x->rank());
      if (input == nullptr) return nullptr;
    }
  } else {
    return nullptr;
  }
  b.SetOrigin(node->name);
  return b.Refine(b.Op(node->op, inputs, node->attributes), x->dims());
}

Value* FoldedIntoFilters(Builder& b, const Node& node) {
  constexpr int kMostOpsBetween = 6;
  if (node.op == "Gather") {
    const std::optional<Ints> places = ReorderingOf(&node, 1);
    return places ? ReorderedAbove(b, node.input(0), *places, kMostOpsBetween) : nullptr;
  }
  if (!HasOwnDenseFilters(node)) return nullptr;
  const Node* gather = MadeOnlyForOneUserBy(node.input(0), "Gather");
  const std::optional<Ints> places = ReorderingOf(gather, 1);
  if (!places) return nullptr;
  Value* filters = ReorderedWeights(b, node.input(1), Inverse(*places), 1 - node.input(1)->rank());
  if (filters == nullptr) return nullptr;
  return b.Op("Conv", {gather->input(0), filters, node.optional_input(2)}, node.attributes);
}

Value* AsTranspose(Builder& b, const Node& node) {
  if (node.op != "Gather") return nullptr;
  Value* x = node.input(0);
  const int64_t axis = node.attributes.GetOr<int64_t>("axis", 0);
  const std::optional<Ints> places = ReorderingOf(&node, axis);
  if (!places || places->size() < 2 || (*places)[1] < 2 || x->elements || IsWeights(x) ||
      !IsNumberOrBool(x->dtype()))
    return nullptr;
  const int64_t columns = (*places)[1];
  const int64_t rows = std::ssize(*places) / columns;
  if (*places != ShuffledPlaces(rows, columns)) return nullptr;
  const Dim outer = ElementCount(Pick(x->dims(), Iota(0, axis)));
  const Dim inner = ElementCount(Pick(x->dims(), Iota(axis + 1, x->rank())));
  const bool is_last = inner.Is(1);
  Value* y =
      InShape(b, x, is_last ? Dims{1, outer, rows, columns} : Dims{outer, rows, columns, inner});
  if (y == nullptr) return nullptr;
  y = b.Transpose(y, is_last ? Ints{0, 1, 3, 2} : Ints{0, 2, 1, 3});
  return b.Reshape(y, b.ShapeOf(x));
}

bool RewriteShuffles(Graph& graph, Value* (*rule)(Builder&, const Node&)) {
  if (!RewriteNodes(graph, [&](Builder& b, Node& node) { return OneOrNone(rule(b, node)); }))
    return false;
  ReadSizesFromNeededTensors(graph);
  return true;
}

}  // namespace

bool FindShuffles(Graph& graph) { return RewriteShuffles(graph, AsShuffle); }

bool FoldShufflesIntoFilters(Graph& graph) { return RewriteShuffles(graph, FoldedIntoFilters); }

bool TurnShufflesIntoTransposes(Graph& graph) { return RewriteShuffles(graph, AsTranspose); }

}  // namespace tf2onnx
