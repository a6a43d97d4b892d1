#include "emitter/zero_sizes.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "ir/traversal.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// Follows what depends on the values of the inputs, and not just on their sizes.
class DataDependence {
 public:
  // The inputs of a region may have got their sizes anywhere.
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

void Guard(Builder& b, Node& reshape) {
  const int64_t rank = reshape.output()->rank();
  Value* shape = reshape.input(1);
  Value* row = b.Unsqueeze(b.Reshape(reshape.input(0), Ints{-1}), Iota(0, rank - 1));
  Value* ends = b.Mul(b.Int64(b.Cast(shape, DType::kBool)), kToTheEnd);
  reshape.SetInput(0, b.Slice(row, b.Vector(Ints(rank, 0)), ends, Iota(0, rank)));
}

}  // namespace

void GuardZeroSizes(Graph& model, int opset) {
  if (opset >= 14) return;
  ForEachGraph(model, [&](Graph& graph) {
    const DataDependence dependence(graph, &graph != &model);
    Builder builder(graph);
    for (Node& node : graph.nodes()) {
      if (node.op != "Reshape" || !node.attributes.Has("allowzero") || !node.output()->has_rank() ||
          node.output()->rank() == 0 ||
          !(dependence.OfElements(node.input(1)) || HasZero(node.output()->dims()))) {
        continue;
      }
      builder.InsertBefore(&node);
      builder.SetOrigin(node.name);
      Guard(builder, node);
    }
  });
}

}  // namespace tf2onnx
