// The targets' kernels fail on tensors without elements, or leave their results unwritten. Where a
// size is known to be 0, this pass builds the result without the kernel.
#include <algorithm>

#include "ir/match.h"
#include "legalize/spelling/rules.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

bool IsEmpty(const Value* x) {
  return x != nullptr && x->has_rank() &&
         std::ranges::any_of(x->dims(), [](const Dim& dim) { return dim.Is(0); });
}

// A tensor of `element` in the shape of `result`. Null unless each size is fixed, or is a size of
// one of the node's inputs.
Value* Filled(Builder& b, const Value* result, Value* element) {
  Values sizes = {b.Vector({})};
  for (const Dim& dim : result->dims()) {
    Value* size = dim.is_static() ? b.Vector({dim.value()}) : nullptr;
    for (Value* input : result->producer()->inputs()) {
      if (input == nullptr || !input->has_rank()) continue;
      for (int64_t axis = 0; size == nullptr && axis < input->rank(); ++axis) {
        if (input->dim(axis).SameAs(dim)) size = b.Sizes(input, {axis});
      }
    }
    if (size == nullptr) return nullptr;
    sizes.push_back(size);
  }
  return b.Expand(element, b.Concat(sizes));
}

// What each element of the result is, for a node whose data is empty; null if that is not known.
Value* ElementFromNothing(Builder& b, const Node& node) {
  const DType dtype = node.output(0)->dtype();
  if (node.op == "Pad" && node.optional_input(2) != nullptr) return node.input(2);
  const bool has_axes = node.op.starts_with("Reduce") && node.input(1)->constant() != nullptr;
  return has_axes || IsOneOf(node.op, {"MatMul", "Pad"}) ? NeutralOf(b, node.op, dtype) : nullptr;
}

Value* WithoutEmptyParts(Builder& b, const Node& concat) {
  Values parts = concat.inputs();
  if (std::erase_if(parts, IsEmpty) == 0 || parts.empty()) return nullptr;
  return b.Concat(parts, concat.attributes.Get<int64_t>("axis"));
}

Values WithoutKernel(Builder& b, const Node& node) {
  if (std::ranges::any_of(
          node.outputs(),
          [](const Value* each) { return !each->has_rank() || each->dtype() == DType::kString; }) ||
      IsOneOf(node.op, {"If", "Loop"})) {
    return {};
  }
  if (std::ranges::all_of(node.outputs(), IsEmpty)) {
    Values results;
    for (const Value* output : node.outputs())
      results.push_back(Filled(b, output, b.Scalar(output->dtype(), 0)));
    return std::ranges::count(results, nullptr) == 0 ? results : Values{};
  }
  if (node.op == "Concat") return OneOrNone(WithoutEmptyParts(b, node));
  if (!IsEmpty(node.optional_input(0)) && !(node.op == "MatMul" && IsEmpty(node.input(1))))
    return {};
  Value* element = ElementFromNothing(b, node);
  return OneOrNone(element != nullptr ? Filled(b, node.output(), element) : nullptr);
}

}  // namespace

bool AvoidEmptyTensors(Graph& graph) { return RewriteNodes(graph, WithoutKernel); }

}  // namespace tf2onnx
