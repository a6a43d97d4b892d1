#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "legalize/onnx/passes.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/slice_bounds.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// Finds the values that depend on the contents of the graph's inputs, not just on their sizes.
class DataDependence {
 public:
  // The sizes of a region's inputs may themselves depend on data.
  DataDependence(const Graph& graph, bool is_region) {
    for (const Value* input : graph.inputs()) {
      by_value_.insert(input);
      if (is_region) by_shape_.insert(input);
    }
    for (const Node& node : graph.nodes()) Visit(node);
  }

  bool OfElements(const Value* value) const { return by_value_.contains(value); }

 private:
  void Visit(const Node& node) {
    const auto any_input = [&](const ValueSet& set, size_t first) {
      return std::any_of(node.inputs().begin() + std::min(first, node.inputs().size()),
                         node.inputs().end(),
                         [&](const Value* input) { return set.contains(input); });
    };
    const bool takes_sizes =
        IsOneOf(node.op, {"Expand", "Pad", "Reshape", "Resize", "Slice", "Split", "Tile", "TopK"});
    const bool finds_sizes = IsOneOf(node.op, {"Compress", "If", "Loop", "NonMaxSuppression",
                                               "NonZero", "Range", "StringSplit", "Unique"});
    const bool by_shape = any_input(by_shape_, 0) ||
                          ((takes_sizes || finds_sizes) && any_input(by_value_, takes_sizes));
    const bool by_value = IsOneOf(node.op, {"Shape", "Size"}) ? by_shape : any_input(by_value_, 0);
    for (const Value* output : node.outputs()) {
      if (by_shape && (output->type.list || !StaticSizes(output->type.shape)))
        by_shape_.insert(output);
      if (by_value) by_value_.insert(output);
    }
  }

  ValueSet by_value_;
  ValueSet by_shape_;
};

bool HasZero(const Dims& dims) {
  return std::ranges::any_of(dims, [](const Dim& dim) { return dim.Is(0); }) && !StaticSizes(dims);
}

// Whether a 0 in the shape could copy a wrong size without an error. Usually the element counts
// then differ and the run fails, unless a second size may be 0 or -1.
bool MayCopyUnnoticed(const Node& reshape) {
  const Value* x = reshape.input(0);
  if (reshape.input(1)->constant() != nullptr || (x->has_rank() && x->rank() < 2)) return false;
  const std::optional<Dims> sizes = ElementsOf(reshape.input(1));
  if (!sizes) return true;
  int open_sizes = 0;
  bool may_copy = false;
  for (int64_t axis = 0; axis < std::ssize(*sizes); ++axis) {
    const Dim& size = (*sizes)[axis];
    open_sizes += !size.is_static() || size.value() < 1;
    const bool finds_another = !x->has_rank() || (axis < x->rank() && !x->dim(axis).SameAs(size));
    may_copy = may_copy || (!size.is_static() && finds_another);
  }
  return may_copy && open_sizes > 1;
}

void Guard(Builder& b, Node& reshape) {
  const int64_t rank = reshape.output()->rank();
  Value* shape = reshape.input(1);
  Value* row = b.Unsqueeze(b.Reshape(reshape.input(0), Ints{-1}), Iota(0, rank - 1));
  Value* ends = b.Mul(b.Int64(b.Cast(shape, DType::kBool)), kToTheEnd);
  reshape.SetInput(0, b.Slice(row, b.Vector(Ints(rank, 0)), ends, Iota(0, rank)));
}

}  // namespace

bool GuardZeroSizes(Graph& graph, int opset, bool is_region) {
  if (opset >= 14) return false;
  const DataDependence dependence(graph, is_region);
  Builder builder(graph);
  bool changed = false;
  for (Node& node : graph.nodes()) {
    if (node.op != "Reshape" || !node.attributes.Has("allowzero")) continue;
    builder.InsertBefore(&node);
    builder.SetOrigin(node.name);
    const Value* x = node.input(0);
    const Value* y = node.output();
    if (y->has_rank() && y->rank() > 0 &&
        (dependence.OfElements(node.input(1)) || HasZero(y->dims()))) {
      Guard(builder, node);
    } else if (MayCopyUnnoticed(node)) {
      // If the input is a vector, a 0 either copies a size of 0 or fails the run.
      node.SetInput(0, builder.Reshape(node.input(0), Ints{-1}));
    }
    changed = changed || node.input(0) != x;
  }
  return changed;
}

}  // namespace tf2onnx
