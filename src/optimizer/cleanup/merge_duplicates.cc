#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "onnx_ops/op_traits.h"
#include "optimizer/cleanup/passes.h"

namespace tf2onnx {
namespace {

// Hashes only tensor and float attributes. That is enough to spread nodes with the same inputs.
struct NodeHash {
  size_t operator()(const Node* node) const {
    size_t hash = absl::HashOf(node->op, node->inputs());
    for (const auto& [name, value] : node->attributes) {
      if (const auto* tensor = std::get_if<Tensor>(&value)) hash ^= tensor->Hash();
      if (const auto* number = std::get_if<float>(&value)) hash ^= absl::HashOf(name, *number);
    }
    return hash;
  }
};

struct SameNode {
  bool operator()(const Node* a, const Node* b) const {
    // Compares result types too, because a Cast that is spelled for a target has no `to` attribute.
    return a == b ||
           (a->op == b->op && a->inputs() == b->inputs() &&
            std::ranges::equal(a->outputs(), b->outputs(), {}, &Value::dtype, &Value::dtype) &&
            a->attributes.KnownEqual(b->attributes));
  }
};

bool MergeEqualNodes(Graph& graph, bool (*may_merge)(const Node&)) {
  absl::flat_hash_set<const Node*, NodeHash, SameNode> firsts;
  firsts.reserve(graph.nodes().size());
  bool changed = false;
  for (Node* node = graph.first(); node != nullptr;) {
    Node* next = graph.After(node);
    const Node* first = may_merge(*node) ? *firsts.insert(node).first : node;
    if (first != node) {
      for (Value* output : node->outputs()) output->ReplaceUsesWith(first->output(output->index()));
      graph.Erase(node);
      changed = true;
    }
    node = next;
  }
  return changed;
}

}  // namespace

bool MergeDuplicates(Graph& graph) {
  return MergeEqualNodes(
      graph, [](const Node& node) { return !IsRandom(node.op) && !SplitCustomOp(node.op); });
}

bool MergeConstants(Graph& graph) {
  return MergeEqualNodes(graph, [](const Node& node) { return node.op == "Constant"; });
}

}  // namespace tf2onnx
