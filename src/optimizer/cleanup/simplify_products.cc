#include <ranges>

#include "ir/axes.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "onnx_ops/quantization.h"
#include "optimizer/algebra/fusion.h"
#include "optimizer/algebra/reshaping.h"
#include "optimizer/cleanup/passes.h"

namespace tf2onnx {
namespace {

bool IsMatrix(const Value* value) { return value->has_rank() && value->rank() == 2; }
bool IsPositive(const Dim& dim) { return dim.is_static() && dim.value() > 0; }

// Reshapes `x` to `dims`. If that shape is not constant, reuses an earlier Reshape or returns null.
Value* InShape(Builder& b, Value* x, const Dims& dims, const NodeSet& earlier_reshapes) {
  constexpr size_t kMostUsers = 8;
  if (Value* reshaped = ReshapedTo(b, x, dims)) return reshaped;
  for (const Use& use : x->uses() | std::views::take(kMostUsers)) {
    if (use.index != 0 || !earlier_reshapes.contains(use.node) || use.node->op != "Reshape")
      continue;
    Value* reshaped = use.node->output();
    if (reshaped->has_rank() && SameDims(reshaped->dims(), dims)) return reshaped;
  }
  return nullptr;
}

// tf.tensordot flattens all axes but the last around its MatMul, which takes any rank in ONNX.
Value* WithoutFlattening(Builder& b, const Node& reshape, const NodeSet& earlier_reshapes,
                         WhyNot& why_not) {
  if (reshape.op != "Reshape" || !reshape.output()->has_rank()) return nullptr;
  const Node* add = MadeOnlyForOneUserBy(reshape.input(0), "Add");
  const std::optional<ConstantOperand> bias = add ? MatchConstantOperand(*add) : std::nullopt;
  const Node* product = MadeOnlyForOneUserBy(bias ? bias->variable : reshape.input(0), "MatMul");
  const Node* flatten = product != nullptr ? MadeBy(product->input(0), "Reshape") : nullptr;
  if (flatten == nullptr || !IsMatrix(flatten->output()) || !IsMatrix(product->input(1))) {
    return nullptr;
  }
  Value* weights = product->input(1);
  const Dim& columns = weights->dim(1);
  const std::optional<int64_t> leading = AxesInFrontOf(columns, reshape.output()->dims());
  if (!leading || *leading < 2) return nullptr;

  if (!IsPositive(weights->dim(0)) || !IsPositive(columns))
    return why_not("the weights may be empty");
  if (bias && !SameDims(bias->constant->dims(), {columns}) &&
      !SameDims(bias->constant->dims(), {1, columns})) {
    return why_not("the bias is not one number for each column");
  }
  Dims dims = Pick(reshape.output()->dims(), Iota(0, *leading));
  dims.push_back(weights->dim(0));
  Value* x = InShape(b, flatten->input(0), dims, earlier_reshapes);
  if (x == nullptr) return why_not("the input's shape would have to be computed at run time");

  dims.back() = columns;
  b.SetOrigin(product->name);
  Value* y = b.Raw("MatMul", {x, weights}, {}, {{x->dtype(), dims}})->output();
  return ReshapedTo(b, bias ? b.Add(y, bias->constant) : y, reshape.output()->dims());
}

// Drops the batch axes of size 1 from constant weights, because runtimes prepack only matrices.
Value* WithPlainMatrix(Builder& b, const Node& product) {
  if (product.op != "MatMul") return nullptr;
  Value* x = product.input(0);
  Value* weights = product.input(1);
  if (!IsWeights(weights) || weights->rank() <= 2 || !x->has_rank() ||
      x->rank() < weights->rank()) {
    return nullptr;
  }
  const Ints batch_axes = Iota(0, weights->rank() - 2);
  if (!ElementCount(Pick(weights->dims(), batch_axes)).Is(1)) return nullptr;
  return b.Op("MatMul", {x, b.Squeeze(weights, batch_axes)});
}

// (A B)' is B' A', which saves a Transpose where A and B come from one each.
Value* WithOperandsSwapped(Builder& b, const Node& transpose) {
  if (transpose.op != "Transpose") return nullptr;
  const Ints& perm = transpose.attributes.Get<Ints>("perm");
  const Node* product = MadeOnlyForOneUserBy(transpose.input(0), "MatMul");
  if (product == nullptr || perm.size() < 2 || !IsIdentity(Ints(perm.begin(), perm.end() - 2))) {
    return nullptr;
  }
  for (const Value* operand : product->inputs()) {
    if (MadeOnlyForOneUserBy(operand, "Transpose") == nullptr || !operand->has_rank() ||
        operand->rank() != std::ssize(perm)) {
      return nullptr;
    }
  }
  if (IsIdentity(perm) || !IsPositive(product->input(0)->dim(-1))) return nullptr;
  b.SetOrigin(product->name);
  return b.Op("MatMul",
              {b.Transpose(product->input(1), perm), b.Transpose(product->input(0), perm)});
}

}  // namespace

bool SimplifyProducts(Graph& graph, const Log& log) {
  NodeSet reshapes;
  return FuseNodes(graph, "simplify-products", log,
                   [&](Builder& b, const Node& node, WhyNot& why_not) {
                     Value* simpler = WithoutFlattening(b, node, reshapes, why_not);
                     if (simpler == nullptr && node.op == "Reshape") reshapes.insert(&node);
                     if (simpler == nullptr) simpler = WithPlainMatrix(b, node);
                     return simpler != nullptr ? simpler : WithOperandsSwapped(b, node);
                   });
}

}  // namespace tf2onnx
