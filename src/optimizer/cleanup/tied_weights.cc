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

// Where the model itself transposes a matrix that it also uses as it is, as a tied autoencoder
// does. Folding has made a second constant of it, which is recognised without reading either.
bool UnfoldTransposes(Graph& graph) {
  Values matrices;
  absl::flat_hash_map<size_t, Value*> by_storage;
  for (const Node& node : graph.nodes()) {
    const Tensor* tensor = node.op == "Constant" ? node.output()->constant() : nullptr;
    if (tensor == nullptr || tensor->is_small() || tensor->rank() != 2) continue;
    matrices.push_back(node.output());
    by_storage[tensor->Hash()] = node.output();
  }
  Builder b(graph);
  bool changed = false;
  for (Value* stored : matrices) {
    if (stored->constant()->is_recipe()) continue;
    b.InsertBefore(nullptr);
    const Tensor* transposed = b.Transpose(stored, {1, 0})->constant();
    const auto found = transposed ? by_storage.find(transposed->Hash()) : by_storage.end();
    if (found == by_storage.end() || found->second == stored ||
        !found->second->constant()->KnownEqual(*transposed)) {
      continue;
    }
    // A copy at the front lies before all users. The emitter writes equal constants once.
    b.InsertBefore(graph.first());
    Value* early = b.Constant(*stored->constant());
    early->producer()->name = stored->producer()->name;
    const Type type = found->second->type;
    b.SetOrigin(found->second->producer()->name);
    found->second->ReplaceUsesWith(
        b.Raw("Transpose", {early}, {{"perm", Ints{1, 0}}}, {type})->output());
    changed = true;
  }
  EraseUnusedNodes(graph);
  return changed;
}

}  // namespace

bool ShareTiedWeights(Graph& graph) {
  bool changed = UnfoldTransposes(graph);
  absl::flat_hash_map<Ints, Value*> tables;
  Builder b(graph);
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
