// A decoder keeps the keys and values of all its layers in one tensor. Each step takes that apart,
// writes a token into each part, and stacks the parts again, and every level of this is a copy.
#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/cleanup/passes.h"

namespace tf2onnx {
namespace {

// whole[..., index, ...]
struct PartOfTensor {
  Value* whole;
  int64_t axis;
  int64_t index;
};

std::optional<PartOfTensor> PartTakenBy(const Node* gather) {
  if (gather == nullptr || gather->op != "Gather") return std::nullopt;
  Value* whole = gather->input(0);
  const std::optional<Ints> index = ConstantInts(gather->input(1));
  if (!index || gather->input(1)->rank() != 0 || !whole->has_rank()) return std::nullopt;
  const int64_t axis = NormalizeAxis(gather->attributes.GetOr<int64_t>("axis", 0), whole->rank());
  const Dim& size = whole->dim(axis);
  if (!size.is_static() || index->at(0) < 0 || index->at(0) >= size.value()) return std::nullopt;
  return PartOfTensor{whole, axis, index->at(0)};
}

// How many leading axes the indices of a ScatterND address, or 0 if that is not known.
int64_t DepthOfScatter(const Node& scatter) {
  const Value* indices = scatter.input(1);
  const bool is_known = indices->has_rank() && indices->rank() > 0 && indices->dim(-1).is_static();
  return is_known && scatter.input(2)->has_rank() ? indices->dim(-1).value() : 0;
}

// The axis along which a node may stack tensors. One tensor alone is stacked by an Unsqueeze.
std::optional<int64_t> StackingAxis(const Node& node) {
  if (!IsOneOf(node.op, {"Concat", "Unsqueeze"}) || !node.output()->has_rank()) return std::nullopt;
  const std::optional<Ints> axes = node.op == "Concat" ? Ints{node.attributes.Get<int64_t>("axis")}
                                                       : ConstantInts(node.input(1));
  if (!axes || axes->size() != 1) return std::nullopt;
  return NormalizeAxis(axes->front(), node.output()->rank());
}

// Stacking all the parts of a tensor, each after a ScatterND, is one ScatterND into that tensor.
Value* AsOneScatter(Builder& b, const Node& stack) {
  const std::optional<int64_t> stacking_axis = StackingAxis(stack);
  if (!stacking_axis) return nullptr;
  const int64_t axis = *stacking_axis;
  Value* whole = nullptr;
  std::vector<const Node*> scatters;
  for (const Value* input : stack.op == "Concat" ? stack.inputs() : stack.outputs()) {
    const Node* unsqueeze = MadeBy(input, "Unsqueeze");
    if (unsqueeze == nullptr || StackingAxis(*unsqueeze) != axis) return nullptr;
    const Node* scatter = MadeBy(unsqueeze->input(0), "ScatterND");
    if (scatter == nullptr || scatter->attributes.Has("reduction")) return nullptr;
    const std::optional<PartOfTensor> part = PartTakenBy(scatter->input(0)->producer());
    if (!part || part->axis != axis || part->index != std::ssize(scatters)) return nullptr;
    if (whole == nullptr) whole = part->whole;
    scatters.push_back(scatter);
    if (part->whole != whole || DepthOfScatter(*scatter) != DepthOfScatter(*scatters[0]))
      return nullptr;
  }
  const int64_t depth = DepthOfScatter(*scatters.at(0));
  if (depth == 0 || depth < axis || !whole->dim(axis).Is(std::ssize(scatters))) return nullptr;

  Values points;
  Values updates;
  for (const Node* scatter : scatters) {
    Value* rows = b.Reshape(scatter->input(1), Ints{-1, depth});
    Value* index = b.Scalar(DType::kInt64, std::ssize(points));
    points.push_back(b.Pad(rows, b.Vector({0, 0, 0, 1}), index));
    updates.push_back(AsRows(b, scatter->input(2), scatter->input(1)->rank() - 1));
  }
  Ints columns = Iota(0, depth);
  columns.insert(columns.begin() + axis, depth);
  Value* indices = b.Gather(b.Concat(points), b.Vector(columns), 1);
  return b.Op("ScatterND", {whole, indices, b.Concat(updates)});
}

// A part of a part is one Slice, if nothing else needs the part between.
Value* AsOneSlice(Builder& b, const Node& node) {
  const std::optional<PartOfTensor> inner = PartTakenBy(&node);
  if (!inner) return nullptr;
  const std::optional<PartOfTensor> outer = PartTakenBy(inner->whole->producer());
  const auto is_written_to = [](const Use& use) {
    return use.node->op == "ScatterND" && use.index == 0;
  };
  // Elsewhere the tensors are mostly small, and other passes look for the Gathers.
  if (!outer || std::ranges::none_of(node.output()->uses(), is_written_to)) return nullptr;
  const auto needs_all = [](const Use& use) {
    return use.node->op != "Shape" && !PartTakenBy(use.node);
  };
  if (std::ranges::any_of(inner->whole->uses(), needs_all)) return nullptr;
  const Ints axes = {outer->axis, inner->axis + (inner->axis >= outer->axis)};
  Value* begins = b.Vector({outer->index, inner->index});
  Value* part = b.Slice(outer->whole, begins, b.Add(begins, 1), axes);
  return b.Squeeze(part, NormalizeAxes(axes, part->rank()));
}

// Takes the shape of a part from the whole, if nothing else needs that part.
Value* AsShapeOfWhole(Builder& b, const Node& node) {
  if (node.op != "Shape" || !node.attributes.empty()) return nullptr;
  const std::optional<PartOfTensor> part = PartTakenBy(node.input(0)->producer());
  const auto reads_shape = [](const Use& use) { return use.node->op == "Shape"; };
  if (!part || !std::ranges::all_of(node.input(0)->uses(), reads_shape)) return nullptr;
  Ints axes = Iota(0, part->whole->rank());
  std::erase(axes, part->axis);
  return b.Sizes(part->whole, axes);
}

}  // namespace

bool AvoidCopies(Graph& graph) {
  const auto scatters = [](const Node& node) { return node.op == "ScatterND"; };
  if (std::ranges::none_of(graph.nodes(), scatters)) return false;
  bool changed = false;
  for (const auto rule : {AsOneScatter, AsOneSlice, AsShapeOfWhole}) {
    changed |=
        RewriteNodes(graph, [&](Builder& b, Node& node) { return OneOrNone(rule(b, node)); });
  }
  return changed;
}

}  // namespace tf2onnx
