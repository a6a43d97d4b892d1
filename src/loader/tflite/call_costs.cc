#include "loader/tflite/call_costs.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/limits.h"
#include "ir/graph.h"

namespace tf2onnx {
namespace {

// Doubles, since nested calls can multiply the counts past any integer type.
struct CopyCost {
  double nodes = 0;
  double bytes = 0;
  int depth = 0;
};

class CopyCosts {
 public:
  explicit CopyCosts(const TfliteFile& file) : file_(file) {}

  CopyCost Of(int64_t index) {
    if (std::ranges::count(callers_, index) > 0)
      FailUnsupported(
          "its subgraph ", index,
          " calls itself, which ONNX can't express; use a loop in the model that it was made from");
    const auto known = known_.find(index);
    if (std::ssize(callers_) + (known != known_.end() ? known->second.depth : 0) > kDeepestRegion)
      FailUnsupported("its subgraphs call each other more than ", kDeepestRegion, " deep");
    if (known != known_.end()) return known->second;

    const tflite::SubGraph& subgraph = file_.Subgraph(index);
    CopyCost cost = OfOwnParts(subgraph);
    callers_.push_back(index);
    for (const tflite::Operator* op : TablesOf(subgraph.operators())) {
      for (const auto& [name, callee] : CalledSubgraphs(*op)) {
        const CopyCost inner = Of(callee);
        cost = {cost.nodes + inner.nodes, cost.bytes + inner.bytes,
                std::max(cost.depth, inner.depth + 1)};
      }
    }
    callers_.pop_back();
    if (cost.nodes > kMostNodesAfterInlining || cost.bytes > kMostBytesAfterInlining) {
      FailUnsupported("with a copy of a subgraph for each call, it has more than ",
                      kMostNodesAfterInlining, " operators and tensors, or ",
                      kMostBytesAfterInlining >> 20, " MiB of names and options");
    }
    return known_[index] = cost;
  }

 private:
  // Many tables may share one long list or name, so the file's size is no bound.
  CopyCost OfOwnParts(const tflite::SubGraph& subgraph) const {
    constexpr int64_t kPerOperand = sizeof(Value);
    int64_t bytes = kPerOperand * (CountOf(subgraph.inputs()) + CountOf(subgraph.outputs()));
    for (const tflite::Tensor* tensor : TablesOf(subgraph.tensors()))
      bytes += CountOf<char>(tensor->name()) + int64_t{sizeof(Dim)} * CountOf(tensor->shape());
    for (const tflite::Operator* op : TablesOf(subgraph.operators())) {
      const tflite::OperatorCode& code =
          TableAt(file_.model().operator_codes(), op->opcode_index(), "operator code");
      bytes += kPerOperand * (CountOf(op->inputs()) + CountOf(op->outputs())) +
               CountOf<char>(code.custom_code()) + std::ssize(file_.CustomOptions(*op));
    }
    return {static_cast<double>(1 + CountOf(subgraph.tensors()) + CountOf(subgraph.operators())),
            static_cast<double>(bytes)};
  }

  const TfliteFile& file_;
  absl::flat_hash_map<int64_t, CopyCost> known_;
  Ints callers_;
};

}  // namespace

std::vector<std::pair<const char*, int64_t>> CalledSubgraphs(const tflite::Operator& op) {
  if (const auto* options = op.builtin_options_as_IfOptions())
    return {{"then_branch", options->then_subgraph_index()},
            {"else_branch", options->else_subgraph_index()}};
  if (const auto* options = op.builtin_options_as_WhileOptions())
    return {{"cond", options->cond_subgraph_index()}, {"body", options->body_subgraph_index()}};
  if (const auto* options = op.builtin_options_as_CallOnceOptions())
    return {{"init", options->init_subgraph_index()}};
  if (const auto* options = op.builtin_options_2_as_StableHLOCompositeOptions())
    return {{"decomposition", options->decomposition_subgraph_index()}};
  return {};
}

void RequireAffordableCalls(const TfliteFile& file, int64_t subgraph) {
  CopyCosts(file).Of(subgraph);
}

}  // namespace tf2onnx
