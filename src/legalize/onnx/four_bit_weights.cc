#include <algorithm>

#include "ir/match.h"
#include "ir/traversal.h"
#include "legalize/onnx/quantization.h"

namespace tf2onnx {
namespace {

// Returns nothing unless the value is an 8-bit constant whose elements all fit 4 bits.
std::optional<Tensor> InFourBits(const Value* value) {
  const Tensor* levels = value->constant();
  if (levels == nullptr || !IsInteger(levels->dtype()) || SizeOf(levels->dtype()) != 1)
    return std::nullopt;
  const bool is_signed = IsSigned(levels->dtype());
  const auto fits = [is_signed](char level) {
    return static_cast<uint8_t>(level + (is_signed ? 8 : 0)) < 16;
  };
  bool all_fit = true;
  levels->ReadInPieces(
      [&](std::string_view piece) { all_fit = all_fit && std::ranges::all_of(piece, fits); });
  if (!all_fit) return std::nullopt;
  const auto pack = [levels = *levels](char* out) {
    const Bytes bytes = levels.Read();
    const char* wide = bytes.data();
    for (int64_t i = 0; i < levels.size(); i += 2) {
      const unsigned high = i + 1 < levels.size() ? wide[i + 1] & 0xf : 0;
      out[i / 2] = static_cast<char>((wide[i] & 0xf) | high << 4);
    }
  };
  const DType dtype = is_signed ? DType::kInt4 : DType::kUInt4;
  return Tensor::Derived("in 4 bits", {*levels},
                         Tensor::Computed(dtype, levels->shape(), {*levels}, pack));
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
    const std::optional<Tensor> zeros = zero != nullptr ? InFourBits(zero) : std::nullopt;
    const std::optional<Tensor> levels =
        zero == nullptr || zeros ? InFourBits(node.input(0)) : std::nullopt;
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
