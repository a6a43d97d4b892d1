#include <algorithm>

#include "ir/match.h"
#include "ir/traversal.h"
#include "legalize/onnx/quantization.h"
#include "onnx_ops/packed_levels.h"

namespace tf2onnx {
namespace {

// Returns nothing unless the value is an 8-bit constant whose elements all fit 4 bits.
std::optional<Tensor> PackedConstant(const Value* value) {
  return value->constant() != nullptr ? InFourBits(*value->constant()) : std::nullopt;
}

// Integer kernels take 8 bits.
bool MeetsQuantizedData(const Use& use) {
  return use.index == 1 && MadeBy(use.node->input(0), "DequantizeLinear") != nullptr;
}

}  // namespace

void PackFourBitWeights(Graph& graph, const Target& target) {
  Builder b(graph);
  for (Node& node : graph.nodes()) {
    if (!IsOneOf(node.op, {"Cast", "DequantizeLinear"}) ||
        node.output()->dtype() != DType::kFloat32 ||
        std::ranges::any_of(node.output()->uses(), MeetsQuantizedData)) {
      continue;
    }
    const Value* zero = node.optional_input(2);
    const std::optional<Tensor> zeros = zero != nullptr ? PackedConstant(zero) : std::nullopt;
    const std::optional<Tensor> levels =
        zero == nullptr || zeros ? PackedConstant(node.input(0)) : std::nullopt;
    if (!levels || (target.runtime == Runtime::kTensorRt && levels->dtype() != DType::kInt4))
      continue;
    b.InsertBefore(&node);
    b.SetOrigin(node.input(0)->producer()->name);
    node.SetInput(0, b.Constant(*levels));
    b.SetOrigin(node.name);
    if (zeros) node.SetInput(2, b.Constant(*zeros));
  }
  EraseUnusedNodes(graph);
}

}  // namespace tf2onnx
