// TensorFlow computes shapes in int32, and ONNX in int64. This pass reads each size straight from
// the first tensor that has it, which drops the casts, and then merges values with equal sizes.
#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "ir/traversal.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/symbolic_elements.h"
#include "optimizer/cleanup/passes.h"

namespace tf2onnx {
namespace {

class SizeSources {
 public:
  void Add(Value* tensor) {
    if (!tensor->has_rank() || tensor->type.list) return;
    for (int64_t axis = 0; axis < tensor->rank(); ++axis) {
      const Dim& dim = tensor->dim(axis);
      if (dim.is_symbolic()) sources_.try_emplace(dim.key(), Source{tensor, axis});
    }
  }

  // Builds the sizes as a vector of int64. Returns null if one of them has no source.
  Value* Build(Builder& b, const Dims& sizes) const {
    std::vector<std::pair<Value*, Ints>> runs;
    for (const Dim& size : sizes) {
      const auto found = sources_.find(size.key());
      if (!size.is_static() && found == sources_.end()) return nullptr;
      Value* tensor = size.is_static() ? nullptr : found->second.tensor;
      if (runs.empty() || runs.back().first != tensor) runs.emplace_back(tensor, Ints{});
      runs.back().second.push_back(tensor != nullptr ? found->second.axis : size.value());
    }
    Values parts;
    for (const auto& [tensor, numbers] : runs) {
      parts.push_back(tensor != nullptr ? b.Sizes(tensor, numbers) : b.Vector(numbers));
    }
    return parts.empty() ? nullptr : b.Concat(parts);
  }

 private:
  struct Source {
    Value* tensor;
    int64_t axis;
  };

  absl::flat_hash_map<Dim::Key, Source> sources_;
};

// Nothing is erased before the end, as a source may have no other use left.
bool ReadSizesFromSources(Graph& graph) {
  SizeSources sources;
  for (Value* input : graph.inputs()) sources.Add(input);
  Builder b(graph);
  bool changed = false;
  for (Node& node : graph.nodes()) {
    Value* shape = node.op == "Cast" ? node.output() : nullptr;
    if (shape != nullptr && shape->elements && shape->dtype() == DType::kInt64 &&
        shape->rank() == 1) {
      b.InsertBefore(&node);
      b.SetOrigin(node.name);
      if (Value* direct = sources.Build(b, *shape->elements)) {
        shape->ReplaceUsesWith(direct);
        changed = true;
      }
    }
    for (Value* output : node.outputs()) sources.Add(output);
  }
  EraseUnusedNodes(graph);
  return changed;
}

bool MergeEqualSizes(Graph& graph) {
  absl::flat_hash_map<std::tuple<DType, Ints, std::vector<Dim::Key>>, Value*> firsts;
  bool changed = false;
  for (const Node& node : graph.nodes()) {
    Value* sizes = node.output_count() == 1 ? node.output() : nullptr;
    if (sizes == nullptr || !sizes->elements || !HasTrackedElements(sizes->type) ||
        std::ranges::any_of(*sizes->elements, &Dim::is_unknown)) {
      continue;
    }
    std::vector<Dim::Key> keys;
    std::ranges::transform(*sizes->elements, std::back_inserter(keys), &Dim::key);
    Value* first =
        firsts.try_emplace({sizes->dtype(), *StaticSizes(sizes->type.shape), keys}, sizes)
            .first->second;
    if (first == sizes) continue;
    sizes->ReplaceUsesWith(first);
    changed = true;
  }
  if (changed) EraseUnusedNodes(graph);
  return changed;
}

// Gives a Reshape a constant shape if each size is fixed or the input's own (written as 0).
Value* WithConstantShape(Builder& b, const Node& node) {
  if (node.op != "Reshape") return nullptr;
  Value* x = node.input(0);
  const std::optional<Dims>& sizes = node.input(1)->elements;
  if (!sizes || node.input(1)->constant() != nullptr || !x->has_rank()) return nullptr;
  Ints target;
  for (const Dim& size : *sizes) {
    const int64_t axis = std::ssize(target);
    const bool copies = axis < x->rank() && size.SameAs(x->dim(axis));
    if (size.Is(0) || (!size.is_static() && !copies)) return nullptr;
    target.push_back(size.is_static() ? size.value() : 0);
  }
  return b.Raw("Reshape", {x, b.Vector(target)}, {}, {node.output()->type})->output();
}

}  // namespace

bool SimplifyShapes(Graph& graph) {
  const bool changed = RewriteNodes(
      graph, [](Builder& b, Node& node) { return OneOrNone(WithConstantShape(b, node)); });
  const bool read_directly = ReadSizesFromSources(graph);
  return MergeEqualSizes(graph) || read_directly || changed;
}

}  // namespace tf2onnx
