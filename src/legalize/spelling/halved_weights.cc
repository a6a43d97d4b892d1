#include <algorithm>

#include "base/text.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "ir/traversal.h"
#include "legalize/halved_tensor.h"
#include "legalize/magnitudes.h"
#include "legalize/spelling/spelling.h"

namespace tf2onnx {
namespace {

// TensorFlow Lite's analyzer keeps a layer off the GPU if none of its inputs is a constant.
bool IsBias(const Use& use) {
  return use.index == 2 && IsOneOf(EmittedOp(*use.node).value_or(""),
                                   {"Conv2D", "DepthwiseConv2dNative", "FullyConnected"});
}

}  // namespace

void HalveWeights(Graph& graph, std::string_view restoring_op, const Log& log) {
  // Smaller tensors save little, and may be limits or coefficients that have to be exact.
  constexpr int64_t kFewestElements = 256;
  Magnitudes magnitudes;
  std::vector<std::string> kept;
  ForEachGraph(graph, [&](Graph& each) {
    Builder b(each);
    for (Node& node : each.nodes()) {
      const Tensor* weight = node.op == "Constant" ? node.output()->constant() : nullptr;
      if (weight == nullptr || weight->dtype() != DType::kFloat32 ||
          weight->size() < kFewestElements || std::ranges::any_of(node.output()->uses(), IsBias))
        continue;
      if (!SuitsFloat16(magnitudes.Of(node.output()))) {
        kept.push_back(node.name);
        continue;
      }
      b.InsertBefore(&node);
      b.SetOrigin(node.name);
      Value* half = b.Constant(Halved(*weight));
      node.output()->ReplaceUsesWith(Emit(b, restoring_op, {half}, weight->type()));
    }
    EraseUnusedNodes(each);
  });
  if (!kept.empty())
    log.Warn("--fp16 leaves ", ListOf(kept, 3), " in float32, as float16 lacks the range");
}

}  // namespace tf2onnx
