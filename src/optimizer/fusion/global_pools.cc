#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/symbolic_elements.h"
#include "optimizer/fusion/passes.h"

namespace tf2onnx {
namespace {

// Whether `x` has the layout of a convolution or pool a little above it.
bool IsFeatureMap(const Value* x) {
  constexpr int kFarthest = 12;
  for (int step = 0; step < kFarthest && x->producer() != nullptr; ++step) {
    const Node& node = *x->producer();
    if (IsOneOf(node.op, {"Conv", "ConvTranspose", "MaxPool", "AveragePool"})) return true;
    const auto has_size = [&](const Value* input) {
      return input != nullptr && input->has_rank() && input->rank() == x->rank() &&
             input->constant() == nullptr;
    };
    // A dense block concatenates its newest convolution last.
    const auto first = node.op == "Concat" ? node.inputs().end() - 1 : node.inputs().begin();
    const auto above = std::find_if(first, node.inputs().end(), has_size);
    if (above == node.inputs().end() || !(IsElementwise(node.op) || node.op == "Concat")) {
      break;
    }
    x = *above;
  }
  return false;
}

// Whether `count` is the product of these sizes.
bool IsCountOf(const Value* count, const Dims& sizes) {
  const Node* cast = MadeBy(count, "Cast");
  const Node* product = cast != nullptr ? MadeBy(cast->input(0), "ReduceProd") : nullptr;
  const std::optional<Dims> factors = product ? ElementsOf(product->input(0)) : std::nullopt;
  return factors && count->has_rank() && count->rank() == 0 && SameDims(*factors, sizes);
}

// Over free sizes, a mean is spelled as a sum and a division.
Value* AsGlobalAveragePool(Builder& b, const Node& node) {
  const Node* reduction = node.op == "ReduceMean" ? &node : nullptr;
  if (node.op == "Div") reduction = MadeOnlyForOneUserBy(node.input(0), "ReduceSum");
  if (reduction == nullptr) return nullptr;
  Value* x = reduction->input(0);
  if (x->dtype() != DType::kFloat32 || !x->has_rank() || x->rank() < 3 || x->rank() > 5 ||
      !x->dim(1).is_static() || !IsFeatureMap(x)) {
    return nullptr;
  }
  const Ints axes = Iota(2, x->rank());
  if (ConstantInts(reduction->optional_input(1)) != axes ||
      std::ranges::any_of(x->dims(), [](const Dim& dim) { return dim.Is(0); }) ||
      (node.op == "Div" && !IsCountOf(node.input(1), Pick(x->dims(), axes)))) {
    return nullptr;
  }
  Dims dims = {x->dim(0), x->dim(1)};
  dims.resize(x->rank(), 1);
  Value* y = b.Raw("GlobalAveragePool", {x}, {}, {{x->dtype(), dims}})->output();
  return reduction->attributes.GetOr<int64_t>("keepdims", 1) != 0 ? y : b.Squeeze(y, axes);
}

}  // namespace

bool UseGlobalPools(Graph& graph) {
  return RewriteNodes(
      graph, [](Builder& b, Node& node) { return OneOrNone(AsGlobalAveragePool(b, node)); });
}

}  // namespace tf2onnx
