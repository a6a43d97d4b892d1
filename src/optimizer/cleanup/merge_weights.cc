#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "optimizer/cleanup/passes.h"

namespace tf2onnx {
namespace {

// These ops use their weights in the file's layout, so reading a sample computes nothing.
bool IsCheapToRead(const Value* weights) {
  const auto takes_as_stored = [](const Use& use) {
    return IsOneOf(use.node->op, {"Add", "Einsum", "Gather", "MatMul", "Mul"});
  };
  const Tensor* tensor = weights->constant();
  return tensor != nullptr && !tensor->is_small() && IsFloat(tensor->dtype()) &&
         tensor->splat_element() == nullptr &&
         std::ranges::any_of(weights->uses(), takes_as_stored);
}

size_t Fingerprint(const Tensor& tensor) {
  constexpr size_t kSampleBytes = 256;
  const Bytes bytes = tensor.Read();
  return absl::HashOf(bytes.view().substr(bytes.view().size() / 2, kSampleBytes));
}

}  // namespace

bool MergeEqualWeights(Graph& graph) {
  absl::flat_hash_map<std::pair<DType, Ints>, Values> by_type;
  for (const Node& node : graph.nodes()) {
    if (node.op != "Constant" || !IsCheapToRead(node.output())) continue;
    by_type[{node.output()->dtype(), node.output()->constant()->shape()}].push_back(node.output());
  }
  bool changed = false;
  for (const auto& [type, group] : by_type) {
    if (group.size() == 1) continue;
    absl::flat_hash_map<size_t, Value*> firsts;
    for (Value* weights : group) {
      Value* first = firsts.try_emplace(Fingerprint(*weights->constant()), weights).first->second;
      if (first != weights &&
          first->constant()->Read().view() == weights->constant()->Read().view()) {
        weights->ReplaceUsesWith(first);
        changed = true;
      }
    }
  }
  if (changed) EraseUnusedNodes(graph);
  return changed;
}

}  // namespace tf2onnx
