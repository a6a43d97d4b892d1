#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/simplify.h"
#include "optimizer/passes.h"
#include "optimizer/per_channel.h"

namespace tf2onnx {
namespace {

// One Reshape for any node that moves no data, if it can then skip the node above it too.
Value* AsOneReshape(Builder& b, const Node& node) {
  Value* x = node.input(0);
  if (!x->has_rank() || !node.output()->has_rank()) return nullptr;
  const bool idle_transpose =
      node.op == "Transpose" && KeepsElementOrder(x->dims(), node.attributes.Get<Ints>("perm"));
  const bool in_a_row = IsReshaping(node.op) && x->producer() != nullptr &&
                        IsReshaping(x->producer()->op) && x->uses().size() == 1;
  if (!idle_transpose && !in_a_row) return nullptr;
  if (in_a_row) x = x->producer()->input(0);
  const std::optional<Ints> target = ConstantReshapeTarget(x->type.shape, node.output()->dims());
  return target ? b.Op("Reshape", {x, b.Vector(*target)}) : nullptr;
}

// A batch norm that had no convolution to fold into, as in a DenseNet.
Value* AsBatchNormalization(Builder& b, const Node& add) {
  if (add.op != "Add" || add.output()->dtype() != DType::kFloat32) return nullptr;
  const std::optional<ConstantOperand> shifted = MatchConstantOperand(add);
  const Node* mul = shifted ? MadeOnlyForOneUserBy(shifted->variable, "Mul") : nullptr;
  const std::optional<ConstantOperand> scaled = mul ? MatchConstantOperand(*mul) : std::nullopt;
  if (!scaled || scaled->constant->constant()->size() == 1) return nullptr;
  Value* x = scaled->variable;
  if (!x->has_rank() || x->rank() < 3) return nullptr;
  Value* scale = AsPerChannel(b, scaled->constant, x, 1);
  Value* shift = AsPerChannel(b, shifted->constant, x, 1);
  if (scale == nullptr || shift == nullptr) return nullptr;
  // Variance and epsilon add up to exactly 1. Some runtimes reject an epsilon of 0.
  constexpr float kEpsilon = 0x1p-16F;
  Value* mean = b.Expand(b.Scalar(x->dtype(), 0), b.ShapeOf(scale));
  return b.Op("BatchNormalization", {x, scale, shift, mean, b.Add(mean, 1 - kEpsilon)},
              {{"epsilon", kEpsilon}});
}

}  // namespace

bool ChooseCheaperOps(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) {
    if (node.optional_input(0) == nullptr || node.output_count() != 1) return Values{};
    for (const auto rule : {AsOneReshape, AsBatchNormalization}) {
      if (Value* cheaper = rule(b, node)) return Values{cheaper};
    }
    return Values{};
  });
}

}  // namespace tf2onnx
