#include <algorithm>

#include "absl/strings/str_split.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/algebra/reshaping.h"
#include "optimizer/cleanup/passes.h"

namespace tf2onnx {
namespace {

bool MayLeaveUnwritten(const Value* left, const Value* right, const Dims& result) {
  const Dim& terms = left->dim(-1);
  const auto empties_result = [&](const Dim& dim) { return dim.SameAs(terms); };
  return !(terms.is_static() && terms.value() > 0) &&
         std::ranges::none_of(result, empties_result) &&
         (IsMergedTranspose(left->producer()) || IsMergedTranspose(right->producer()));
}

struct Candidate {
  Value* value = nullptr;
  int cost = 0;
};

// A Transpose costs more than a Reshape, because it moves data.
int CostOf(const Value* value) {
  int cost = 0;
  for (const Node* node = value->producer(); node != nullptr; node = node->input(0)->producer()) {
    if (!IsOneOf(node->op, {"Transpose", "Reshape"})) break;
    cost += node->op == "Transpose" ? 3 : 1;
  }
  return cost;
}

Candidate Multiplied(Builder& b, const Labelled& left, const Labelled& right,
                     const Labelled& result) {
  const Ints batch = Common(Common(result.labels, left.labels), right.labels);
  const Ints rows = Without(result.labels, right.labels);
  const Ints columns = Without(result.labels, left.labels);
  const Labelled& leading = IsWeights(left.value) ? right : left;
  const Ints inner = Without(leading.labels, result.labels);
  const Ints left_order = Chained({batch, rows, inner});
  const Ints right_order = Chained({batch, inner, columns});
  if (inner.empty() || !std::ranges::is_permutation(left_order, left.labels) ||
      !std::ranges::is_permutation(right_order, right.labels)) {
    return {};
  }
  const auto merged = [](const Labelled& x, const Ints& labels) {
    return Dims{ElementCount(x.DimsOf(labels))};
  };
  // Without batch axes, the right operand is a matrix, so the left one's rows need no merging.
  const Dims row_sizes = batch.empty() && !rows.empty() ? left.DimsOf(rows) : merged(left, rows);
  Value* x = ReshapedTo(b, left.InOrder(b, left_order),
                        Chained({left.DimsOf(batch), row_sizes, merged(left, inner)}));
  Value* y =
      ReshapedTo(b, right.InOrder(b, right_order),
                 Chained({right.DimsOf(batch), merged(right, inner), merged(right, columns)}));
  if (x == nullptr || y == nullptr) return {};

  Dims batch_sizes = *Broadcast(left.DimsOf(batch), right.DimsOf(batch));
  for (size_t i = 0; i < batch.size(); ++i) {
    // Only the axes of an ellipsis broadcast.
    if (batch[i] >= 0) batch_sizes[i] = left.DimsOf(batch)[i];
  }
  const Dims sizes = Chained({batch_sizes, row_sizes, merged(right, columns)});
  if (MayLeaveUnwritten(x, y, sizes)) return {};
  Value* product = b.Raw("MatMul", {x, y}, {}, {{x->dtype(), sizes}})->output();
  const Dims whole = Chained({Pick(product->dims(), Iota(0, std::ssize(batch))), left.DimsOf(rows),
                              right.DimsOf(columns)});
  const Labelled unsorted = {ReshapedTo(b, product, whole), Chained({batch, rows, columns})};
  if (unsorted.value == nullptr) return {};
  Value* sorted = unsorted.InOrder(b, result.labels);
  // Runtimes prepack constant weights only if they are the right operand.
  const int weights_on_left = IsWeights(x) ? 2 : 0;
  return {sorted, CostOf(x) + CostOf(y) + CostOf(sorted) + weights_on_left};
}

Value* AsMatMul(Builder& b, const Node& node) {
  if (node.op != "Einsum" || node.inputs().size() != 2 || !IsFloat(node.output()->dtype())) {
    return nullptr;
  }
  const std::vector<std::string> terms =
      absl::StrSplit(node.attributes.Get<std::string>("equation"), absl::ByAnyChar(",>"));
  if (terms.size() != 3 || !terms[1].ends_with('-')) return nullptr;
  const auto left = WithLabels(node.input(0), terms[0]);
  const auto right = WithLabels(node.input(1), terms[1].substr(0, terms[1].size() - 1));
  const auto result = WithLabels(node.output(), terms[2]);
  if (!left || !right || !result) return nullptr;
  const Candidate given = Multiplied(b, *left, *right, *result);
  const Candidate swapped = Multiplied(b, *right, *left, *result);
  const bool swaps = !given.value || (swapped.value && swapped.cost < given.cost);
  return swaps ? swapped.value : given.value;
}

}  // namespace

bool TurnEinsumIntoMatMul(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) { return OneOrNone(AsMatMul(b, node)); });
}

}  // namespace tf2onnx
