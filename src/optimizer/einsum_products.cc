#include <algorithm>

#include "absl/strings/str_split.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/passes.h"
#include "optimizer/reshaping.h"

namespace tf2onnx {
namespace {

// A letter for each axis.
struct Labelled {
  Value* value;
  std::string labels;

  Ints AxesOf(std::string_view wanted) const {
    Ints axes;
    for (const char label : wanted) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return axes;
  }
  Dims SizesOf(std::string_view wanted) const { return Pick(value->dims(), AxesOf(wanted)); }
  // Those of `candidates` that it has, or lacks, in their order.
  std::string Select(std::string candidates, bool has) const {
    std::erase_if(candidates, [&](char c) { return (labels.find(c) != std::string::npos) != has; });
    return candidates;
  }
};

// The handler uses small letters, so the axes of an ellipsis get capitals.
std::optional<Labelled> WithLabels(Value* value, std::string term) {
  constexpr std::string_view kCapitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (!value->has_rank()) return std::nullopt;
  if (const size_t dots = term.find("..."); dots != std::string::npos) {
    const int64_t count = value->rank() - (std::ssize(term) - 3);
    if (count < 0 || count > std::ssize(kCapitals)) return std::nullopt;
    term.replace(dots, 3, kCapitals.substr(kCapitals.size() - count));
  }
  const auto repeats = [&](char c) { return term.find(c) != term.rfind(c); };
  if (std::ssize(term) != value->rank() || std::ranges::any_of(term, repeats)) return std::nullopt;
  return Labelled{value, term};
}

Dims Joined(Dims dims, const Dims& more) {
  dims.insert(dims.end(), more.begin(), more.end());
  return dims;
}

// ONNX Runtime merges such a Transpose into the MatMul, and then leaves sums of no terms unwritten.
bool IsMergedTranspose(const Value* operand) {
  const Node* transpose = MadeBy(operand, "Transpose");
  if (transpose == nullptr) return false;
  const Ints& perm = transpose->attributes.Get<Ints>("perm");
  return perm[0] == 1 || IsIdentity(Ints(perm.begin(), perm.end() - 2));
}

bool MayLeaveUnwritten(const Value* left, const Value* right, const Dims& result) {
  const Dim& terms = left->dim(-1);
  const auto empties_result = [&](const Dim& dim) { return dim.SameAs(terms); };
  return !(terms.is_static() && terms.value() > 0) &&
         std::ranges::none_of(result, empties_result) &&
         (IsMergedTranspose(left) || IsMergedTranspose(right));
}

struct Candidate {
  Value* value = nullptr;
  int cost = 0;
};

// A Transpose moves data, where a Reshape only adds a node.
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
  const std::string batch = right.Select(left.Select(result.labels, true), true);
  const std::string rows = right.Select(result.labels, false);
  const std::string columns = left.Select(result.labels, false);
  const Labelled& leading = left.value->constant() != nullptr ? right : left;
  const std::string inner = result.Select(leading.labels, false);
  const std::string left_order = batch + rows + inner;
  const std::string right_order = batch + inner + columns;
  if (inner.empty() || !std::ranges::is_permutation(left_order, left.labels) ||
      !std::ranges::is_permutation(right_order, right.labels)) {
    return {};
  }
  // Beside a plain matrix, the rows can keep their axes.
  const bool keeps_rows = batch.empty() && !rows.empty();
  const Dims row_sizes = keeps_rows ? left.SizesOf(rows) : Dims{ElementCount(left.SizesOf(rows))};
  const Dim column_count = ElementCount(right.SizesOf(columns));
  Value* x = ReshapedTo(
      b, b.Transpose(left.value, left.AxesOf(left_order)),
      Joined(Joined(left.SizesOf(batch), row_sizes), {ElementCount(left.SizesOf(inner))}));
  Value* y =
      ReshapedTo(b, b.Transpose(right.value, right.AxesOf(right_order)),
                 Joined(right.SizesOf(batch), {ElementCount(right.SizesOf(inner)), column_count}));
  if (x == nullptr || y == nullptr) return {};

  Dims batch_sizes = *Broadcast(left.SizesOf(batch), right.SizesOf(batch));
  for (size_t i = 0; i < batch.size(); ++i) {
    // Only the axes of an ellipsis broadcast.
    if (batch[i] >= 'a') batch_sizes[i] = left.SizesOf(batch)[i];
  }
  const Dims sizes = Joined(Joined(batch_sizes, row_sizes), {column_count});
  if (MayLeaveUnwritten(x, y, sizes)) return {};
  Value* product = b.Raw("MatMul", {x, y}, {}, {{x->dtype(), sizes}})->output();
  Dims whole(product->dims().begin(), product->dims().begin() + std::ssize(batch));
  whole = Joined(Joined(whole, left.SizesOf(rows)), right.SizesOf(columns));
  const Labelled unsorted = {ReshapedTo(b, product, whole), batch + rows + columns};
  if (unsorted.value == nullptr) return {};
  Value* sorted = result.labels.empty()
                      ? unsorted.value
                      : b.Transpose(unsorted.value, unsorted.AxesOf(result.labels));
  // Runtimes prepare constant weights ahead only on the right.
  const int weights_on_left = x->constant() != nullptr ? 2 : 0;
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
