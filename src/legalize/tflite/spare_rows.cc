// A detector may find nothing, and the tensors after its suppression are then empty. LiteRT fails
// on those in a convolution, a pool, a product or a softmax. So there an empty axis is padded to a
// size of 1, which is cut off the result again.
#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "legalize/tflite/legalize.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

// FirstRows(x, count) stands for a Slice while this pass runs. It sinks below the ops that treat
// each row alone, so that a run of layers is padded once, and can still be fused.
constexpr std::string_view kFirstRows = "FirstRows";

bool Suppresses(const Node& node) {
  return node.op == "SuppressBoxes" ||
         std::ranges::any_of(RegionsOf(node),
                             [](const Graph* region) { return HasNode(*region, Suppresses); });
}

absl::flat_hash_set<const Node*> NodesAfterSuppression(const Graph& graph) {
  absl::flat_hash_set<const Node*> found;
  const auto follows = [&](const Value* x) {
    return x != nullptr && found.contains(x->producer());
  };
  for (const Node& node : graph.nodes()) {
    if (Suppresses(node) || std::ranges::any_of(node.inputs(), follows)) found.insert(&node);
  }
  return found;
}

Value* NotEmptyAlong(Builder& b, Value* x, int64_t axis) {
  if (x->dim(axis).is_static()) return x;
  return PaddedFrom(b, x, axis, b.Vector({0}), b.Max(b.Sub(1, b.Sizes(x, {axis})), 0));
}

// A copy of the node on other inputs, whose result differs in size along `axes`.
Value* RunPadded(Builder& b, const Node& node, const Values& inputs, const Ints& axes) {
  Dims dims = node.output()->dims();
  for (const int64_t axis : axes) {
    if (!dims[axis].is_static()) dims[axis] = Dim();
  }
  return b.Raw(node.op, inputs, node.attributes, {{node.output()->dtype(), dims}})->output();
}

Value* WithSpareRow(Builder& b, const Node& node) {
  Values inputs = node.inputs();
  Value* count = nullptr;
  if (IsOneOf(node.op, {"Conv", "ImageAveragePool", "ImageMaxPool"})) {
    if (inputs[0]->dim(0).is_static()) return nullptr;
    const Node* cut = MadeBy(inputs[0], kFirstRows);
    count = cut != nullptr ? cut->input(1) : b.Sizes(inputs[0], {0});
    inputs[0] = cut != nullptr ? cut->input(0) : NotEmptyAlong(b, inputs[0], 0);
  } else {
    const bool keeps_rows =
        node.op == "Transpose"
            ? node.attributes.Get<Ints>("perm").at(0) == 0
            : IsElementwise(node.op) || IsOneOf(node.op, {"Dequantize", "Quantize"});
    if (!keeps_rows) return nullptr;
    const int64_t rank = node.output()->rank();
    for (Value*& input : inputs) {
      if (input == nullptr || input->rank() < rank || rank == 0 || input->dim(0).Is(1)) continue;
      const Node* cut = MadeBy(input, kFirstRows);
      if (cut == nullptr || (count != nullptr && count != cut->input(1))) return nullptr;
      count = cut->input(1);
      input = cut->input(0);
    }
    // A spare row of integers might be divided by.
    if (count == nullptr || (IsOneOf(node.op, {"Div", "Mod"}) && !IsFloat(inputs[0]->dtype())))
      return nullptr;
  }
  Value* y = RunPadded(b, node, inputs, {0});
  return b.Raw(kFirstRows, {y, count}, {}, {node.output()->type})->output();
}

Value* WithSpareColumns(Builder& b, const Node& node) {
  const bool is_product = node.op == "MatMul" && node.input(1)->constant() == nullptr &&
                          node.input(0)->rank() > 1 && node.input(1)->rank() > 1;
  if (!is_product && node.op != "Softmax") return nullptr;
  // A dense layer, whose weights may be stored narrow, takes an empty input as it is.
  if (is_product && MadeBy(node.input(1), "Dequantize") && StaticSizes(node.input(1)->type.shape))
    return nullptr;
  const int64_t count = is_product ? 2 : 1;
  const auto last_axes = [&](const Value* x) { return Iota(x->rank() - count, x->rank()); };
  Values inputs = node.inputs();
  for (Value*& input : inputs) {
    for (const int64_t axis : last_axes(input)) input = NotEmptyAlong(b, input, axis);
  }
  if (inputs == node.inputs()) return nullptr;
  Values sizes;
  for (Value* input : node.inputs())
    sizes.push_back(b.Sizes(input, {last_axes(input)[sizes.size()]}));
  const Ints axes = last_axes(node.output());
  return b.Slice(RunPadded(b, node, inputs, axes), b.Vector(Ints(count, 0)), b.Concat(sizes), axes);
}

}  // namespace

bool AddSpareRows(Graph& graph) {
  auto pending = NodesAfterSuppression(graph);
  if (pending.empty()) return false;
  const auto has_rank = [](const Value* x) { return x == nullptr || x->has_rank(); };
  const bool changed = RewriteNodes(graph, [&](Builder& b, Node& node) {
    if (pending.erase(&node) == 0 || !std::ranges::all_of(node.inputs(), has_rank) ||
        !std::ranges::all_of(node.outputs(), has_rank))
      return Values{};
    Value* y = WithSpareRow(b, node);
    return OneOrNone(y != nullptr ? y : WithSpareColumns(b, node));
  });
  RewriteNodes(graph, [](Builder& b, Node& node) {
    if (node.op != kFirstRows) return Values{};
    return Values{b.Slice(node.input(0), b.Vector({0}), node.input(1), {0})};
  });
  return changed;
}

}  // namespace tf2onnx
