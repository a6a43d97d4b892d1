#include "optimizer/moves/sizes.h"

#include <algorithm>
#include <ranges>

#include "ir/match.h"
#include "ir/traversal.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

Value* SizeFromTensor(Builder& b, Value* x, const Dim& size) {
  if (size.is_static()) return b.Vector({size.value()});
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    if (const Dim factor = ExactQuotient(size, x->dim(axis)); factor.is_static())
      return b.Mul(b.Sizes(x, {axis}), factor.value());
    if (const Dim divisor = ExactQuotient(x->dim(axis), size); divisor.is_static())
      return DividedSizes(b, b.Sizes(x, {axis}), {divisor.value()});
  }
  return nullptr;
}

Value* ShapeFromTensor(Builder& b, Value* x, const Dims& dims) {
  Values sizes = {b.Vector({})};
  for (const Dim& dim : dims) {
    sizes.push_back(SizeFromTensor(b, x, dim));
    if (sizes.back() == nullptr) return nullptr;
  }
  return b.Concat(sizes);
}

// The nodes whose elements, and not only their sizes, reach an output.
NodeSet NodesWithNeededElements(const Graph& graph) {
  NodeSet needed;
  for (const Value* output : graph.outputs()) needed.insert(output->producer());
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (!needed.contains(&node) || node.op == "Shape") continue;
    for (const Value* input : node.inputs()) {
      if (input != nullptr) needed.insert(input->producer());
    }
  }
  return needed;
}

}  // namespace

bool IsPlainTensor(const Value* x) {
  return x->has_rank() && !x->type.list &&
         std::ranges::none_of(x->dims(), [](const Dim& dim) { return dim.Is(0); });
}

int64_t CountReaders(const Value* x) {
  int64_t count = 0;
  for (const Use& use : x->uses()) {
    if (use.node->op != "Shape" && ++count == 2) break;
  }
  return count;
}

int64_t CountFreeSizes(const Dims& dims) {
  return std::ssize(dims) - std::ranges::count_if(dims, &Dim::is_static);
}

Dim ExactQuotient(const Dim& a, const Dim& b) {
  if (b.is_static()) return a.DividedExactlyBy(b.value());
  if (!a.is_symbolic() || !b.is_symbolic() || b.scale() <= 0) return {};
  const int64_t factor = a.scale() / b.scale();
  return factor > 0 && (b * factor).SameAs(a) ? Dim(factor) : Dim();
}

Value* InShape(Builder& b, Value* x, const Dims& dims) {
  if (x == nullptr || SameDims(x->dims(), dims)) return x;
  const Node* above = x->producer();
  Value* data = above != nullptr && IsReshaping(above->op) && above->input(0)->has_rank()
                    ? above->input(0)
                    : x;
  if (SameDims(data->dims(), dims)) return data;
  Ints sizes;
  for (const Dim& dim : dims) sizes.push_back(dim.is_static() ? dim.value() : -1);
  Value* shape = CountFreeSizes(dims) <= 1 ? b.Vector(sizes) : ShapeFromTensor(b, data, dims);
  if (shape == nullptr) return nullptr;
  Value* y = b.Reshape(data, shape);
  return y->constant() != nullptr ? y : b.Refine(y, dims);
}

void ReadSizesFromNeededTensors(Graph& graph) {
  constexpr int kFarthest = 32;
  const NodeSet needed = NodesWithNeededElements(graph);
  // All is built before anything is erased, as `needed` holds addresses.
  Builder b(graph);
  for (Node& node : graph.nodes()) {
    if (node.op != "Shape" || !node.input(0)->has_rank()) continue;
    Value* x = node.input(0);
    for (int step = 0; step < kFarthest; ++step) {
      const Node* above = x->producer();
      if (above == nullptr || needed.contains(above) ||
          !(MovesElements(above->op) || IsOneOf(above->op, {"Gather", "Slice"})) ||
          !above->input(0)->has_rank())
        break;
      x = above->input(0);
    }
    if (x == node.input(0)) continue;
    b.InsertBefore(&node);
    b.SetOrigin(node.name);
    if (Value* shape = ShapeFromTensor(b, x, node.input(0)->dims()))
      node.output()->ReplaceUsesWith(shape);
  }
  EraseUnusedNodes(graph);
}

}  // namespace tf2onnx
