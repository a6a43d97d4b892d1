// What becomes of a Gather that reorders channels.
#include "optimizer/moves/shuffles.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/slice_bounds.h"
#include "optimizer/moves/passes.h"
#include "optimizer/moves/sizes.h"

namespace tf2onnx {
namespace {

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

// The parts of a Concat along `axis`, if a shuffle interleaves them and nothing else reads it.
Values InterleavedParts(const Node* gather, int64_t axis) {
  const std::optional<Ints> places = ReorderingOf(gather, axis);
  const Node* concat = places ? MadeBy(gather->input(0), "Concat") : nullptr;
  if (concat == nullptr || CountReaders(concat->output()) != 1) return {};
  const int64_t rows = std::ssize(concat->inputs());
  const int64_t columns = std::ssize(*places) / rows;
  const auto is_row = [&](const Value* x) { return x->has_rank() && x->dim(axis).Is(columns); };
  const bool fits =
      *places == ShuffledPlaces(rows, columns) && std::ranges::all_of(concat->inputs(), is_row);
  return fits ? concat->inputs() : Values{};
}

// ShuffleNet splits what it has shuffled. With a shuffle for each half, one can go into filters.
Values ShuffledAfterCutting(Builder& b, const Node& node) {
  constexpr int64_t kMostParts = 4;
  if (!IsOneOf(node.op, {"Slice", "Split"}) || node.output_count() > kMostParts) return {};
  const Value* x = node.input(0);
  if (std::ssize(x->uses()) > 2 * kMostParts) return {};
  const Values parts = InterleavedParts(MadeBy(x, "Gather"), 1);
  const auto cuts = [&](const Use& use) { return IsOneOf(use.node->op, {node.op, "Shape"}); };
  const int64_t rows = std::ssize(parts);
  if (rows == 0 || rows > kMostParts || !std::ranges::all_of(x->uses(), cuts)) return {};
  AxisSlice cut = {node.attributes.GetOr<int64_t>("axis", 0), 0, kToTheEnd, 1};
  if (node.op == "Slice") {
    const std::optional<std::vector<AxisSlice>> slices = ConstantSlices(node);
    if (!slices || slices->size() != 1) return {};
    cut = slices->front();
  }
  if (NormalizeAxis(cut.axis, x->rank()) != 1 || cut.step != 1) return {};
  int64_t first = Resolve(cut, x->dim(1).value()).first;
  Values results;
  for (const Value* output : node.outputs()) {
    const Dim columns = output->has_rank() ? output->dim(1).DividedExactlyBy(rows) : Dim();
    if (!columns.is_static() || columns.Is(0) || first % rows != 0) return {};
    Values pieces = parts;
    for (Value*& piece : pieces)
      piece = b.Slice(piece, 1, first / rows, first / rows + columns.value());
    Value* places = b.Vector(ShuffledPlaces(rows, columns.value()));
    results.push_back(b.Gather(b.Concat(pieces, 1), places, 1));
    first += rows * columns.value();
  }
  return results;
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

// ShuffleNet's shuffle interleaves the parts of a Concat. Stacked instead, they take one long
// Transpose, which is faster than a short one for each pixel.
Value* Interleaved(Builder& b, const Node& gather, const Dim& pixels) {
  const Dims& dims = gather.input(0)->dims();
  Values parts = InterleavedParts(&gather, std::ssize(dims) - 1);
  if (parts.empty() || CountFreeSizes(dims) > 1) return nullptr;
  for (Value*& part : parts) part = InShape(b, part, {1, 1, pixels, part->dim(-1)});
  return InShape(b, b.Transpose(b.Concat(parts, 1), {0, 2, 3, 1}), dims);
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
  const bool is_last = axis == x->rank() - 1;
  if (Value* y = is_last ? Interleaved(b, node, outer) : nullptr) return y;
  Value* y =
      InShape(b, x, is_last ? Dims{1, outer, rows, columns} : Dims{outer, rows, columns, inner});
  if (y == nullptr) return nullptr;
  y = b.Transpose(y, is_last ? Ints{0, 1, 3, 2} : Ints{0, 2, 1, 3});
  return b.Reshape(y, b.ShapeOf(x));
}

}  // namespace

bool FoldShufflesIntoFilters(Graph& graph) {
  const bool cut = RewriteNodes(graph, ShuffledAfterCutting);
  if (cut) ReadSizesFromNeededTensors(graph);
  return RewriteNodes(
             graph, [](Builder& b, Node& node) { return OneOrNone(FoldedIntoFilters(b, node)); }) ||
         cut;
}

bool TurnShufflesIntoTransposes(Graph& graph) {
  if (!RewriteNodes(graph, [](Builder& b, Node& node) { return OneOrNone(AsTranspose(b, node)); }))
    return false;
  ReadSizesFromNeededTensors(graph);
  return true;
}

}  // namespace tf2onnx
