#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "ir/element.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "onnx_ops/builder.h"
#include "optimizer/cleanup/passes.h"

namespace tf2onnx {
namespace {

// Square matrices are left out: a model may have many of one shape, and all would have to be read.
bool IsLargeOblong(const Value* value) {
  const Tensor* tensor = value->constant();
  return tensor != nullptr && !tensor->is_small() && tensor->dtype() == DType::kFloat32 &&
         tensor->rank() == 2 && tensor->shape()[0] != tensor->shape()[1];
}

bool IsTransposeOf(const Tensor& weights, const Tensor& table) {
  const int64_t rows = table.shape()[0];
  const int64_t columns = table.shape()[1];
  const Bytes transposed = weights.Read();
  const Bytes stored = table.Read();
  // Compares a band of rows at a time, so that both matrices stay in the CPU's cache.
  constexpr int64_t kBand = 16;
  for (int64_t top = 0; top < rows; top += kBand) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = top; row < std::min(top + kBand, rows); ++row) {
        if (Load<uint32_t>(stored.data(), row * columns + column) !=
            Load<uint32_t>(transposed.data(), column * rows + row)) {
          return false;
        }
      }
    }
  }
  return true;
}

}  // namespace

bool ShareTiedWeights(Graph& graph) {
  absl::flat_hash_map<Ints, Value*> tables;
  Builder b(graph);
  bool changed = false;
  for (Node& node : graph.nodes()) {
    if (node.op == "Gather" && IsLargeOblong(node.input(0))) {
      tables.try_emplace(node.input(0)->constant()->shape(), node.input(0));
    }
    Value* weights = IsOneOf(node.op, {"Gemm", "MatMul"}) ? node.input(1) : nullptr;
    if (weights == nullptr || !IsLargeOblong(weights) || weights->uses().size() != 1) continue;
    const Ints& shape = weights->constant()->shape();
    const auto table = tables.find(Ints{shape[1], shape[0]});
    if (table == tables.end() || !IsTransposeOf(*weights->constant(), *table->second->constant())) {
      continue;
    }
    b.InsertBefore(&node);
    b.SetOrigin(node.name);
    node.SetInput(
        1, b.Raw("Transpose", {table->second}, {{"perm", Ints{1, 0}}}, {weights->type})->output());
    changed = true;
  }
  if (changed) EraseUnusedNodes(graph);
  return changed;
}

}  // namespace tf2onnx
