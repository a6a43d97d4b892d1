#include <algorithm>

#include "ir/axes.h"
#include "ir/pattern.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/symbolic_elements.h"
#include "optimizer/algebra/fusion.h"
#include "optimizer/fusion/passes.h"

namespace tf2onnx {
namespace {

// Whether `x` comes from a convolution or pool, through a few ops that keep the layout.
bool IsFeatureMap(const Value* x) {
  constexpr int kFarthest = 12;
  for (int step = 0; step < kFarthest && x->producer() != nullptr; ++step) {
    const Node& node = *x->producer();
    if (IsOneOf(node.op, {"Conv", "ConvTranspose", "MaxPool", "AveragePool"})) return true;
    const auto has_size = [&](const Value* input) {
      return input != nullptr && input->has_rank() && input->rank() == x->rank() &&
             input->constant() == nullptr;
    };
    // Follows the last input of a Concat, which in a DenseNet is the nearest convolution.
    const auto first = node.op == "Concat" ? node.inputs().end() - 1 : node.inputs().begin();
    const auto above = std::find_if(first, node.inputs().end(), has_size);
    if (above == node.inputs().end() ||
        !(IsElementwise(node.op) || IsOneOf(node.op, {"Concat", "Dequantize", "Quantize"}))) {
      break;
    }
    x = *above;
  }
  return false;
}

// Whether `count` is the product of these sizes.
bool IsCountOf(const Value* count, const Dims& sizes) {
  using namespace pattern;
  Value* shape = nullptr;
  if (!Op("Cast", Op("ReduceProd", Any(shape)))(count)) return false;
  const std::optional<Dims> factors = ElementsOf(shape);
  return factors && count->has_rank() && count->rank() == 0 && SameDims(*factors, sizes);
}

// A mean over the spatial axes. If their sizes are not fixed, it is spelled as sum / count.
Value* AsGlobalAveragePool(Builder& b, const Node& node, WhyNot& why_not) {
  const Node* reduction = node.op == "ReduceMean" ? &node : nullptr;
  if (node.op == "Div") reduction = MadeOnlyForOneUserBy(node.input(0), "ReduceSum");
  if (reduction == nullptr) return nullptr;
  Value* x = reduction->input(0);
  if (!x->has_rank() || x->rank() < 3 || x->rank() > 5) return nullptr;
  const Ints axes = Iota(2, x->rank());
  if (ConstantInts(reduction->optional_input(1)) != axes || !IsFeatureMap(x)) return nullptr;

  if (x->dtype() != DType::kFloat32)
    return why_not("the type is ", NameOf(x->dtype()), ", not float32");
  if (!x->dim(1).is_static()) return why_not("the count of channels is not fixed");
  if (std::ranges::any_of(x->dims(), [](const Dim& dim) { return dim.Is(0); }))
    return why_not("the input is empty");
  if (node.op == "Div" && !IsCountOf(node.input(1), Pick(x->dims(), axes)))
    return why_not("the divisor is not the count of summed elements");

  Dims dims = {x->dim(0), x->dim(1)};
  dims.resize(x->rank(), 1);
  Value* y = b.Raw("GlobalAveragePool", {x}, {}, {{x->dtype(), dims}})->output();
  return reduction->attributes.GetOr<int64_t>("keepdims", 1) != 0 ? y : b.Squeeze(y, axes);
}

}  // namespace

bool UseGlobalPools(Graph& graph, const Log& log) {
  return FuseNodes(graph, "global-pools", log, AsGlobalAveragePool);
}

}  // namespace tf2onnx
