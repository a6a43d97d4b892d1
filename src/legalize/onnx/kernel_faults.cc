// Rewrites of nodes that are valid ONNX, but that ONNX Runtime gets wrong for some inputs.

#include <algorithm>
#include <cmath>

#include "absl/strings/str_split.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/onnx/passes.h"
#include "legalize/onnx/rules.h"
#include "legalize/onnx/runtime_patterns.h"
#include "onnx_ops/formulas/contractions.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/symbolic_elements.h"
#include "optimizer/algebra/reshaping.h"

namespace tf2onnx {
namespace {

bool MayBeZero(const Dim& size) { return !size.is_static() || size.Is(0); }

bool MaySumNoTerms(const Value* left, const Value* right) {
  const auto is_matrix = [](const Value* x) { return x->has_rank() && x->rank() >= 2; };
  return IsFloat(left->dtype()) && is_matrix(left) && is_matrix(right) &&
         MayBeZero(left->dim(-1)) && MayBeZero(right->dim(-2));
}

// Appends zeros along `axis`, which counts from the end.
Value* WithZeroTerm(Builder& b, Value* x, int64_t axis) {
  Ints pads(2 * x->rank());
  pads[2 * x->rank() + axis] = 1;
  return b.Pad(x, b.Vector(pads));
}

Value* GuardedMatMul(Builder& b, Value* left, Value* right) {
  if (!MaySumNoTerms(left, right)) return b.Op("MatMul", {left, right});
  return b.Op("MatMul", {WithZeroTerm(b, left, -1), WithZeroTerm(b, right, -2)});
}

// Whether the runtime may merge a Transpose above this operand into the product. It first moves
// that Transpose down through an op such as x * x.
bool HasMergedTranspose(const Value* operand, int steps_left = 4) {
  return FirstAbove(operand, [&](const Node* node) {
           return IsMergedTranspose(node) ||
                  (steps_left > 0 && IsElementwise(node->op) && node->inputs().size() == 2 &&
                   node->input(0) == node->input(1) &&
                   HasMergedTranspose(node->input(0), steps_left - 1));
         }) != nullptr;
}

// Whether `left` may be a single matrix where `right` is a batch of several.
bool MayMultiplyABatch(const Value* left, const Value* right) {
  if (left->rank() < right->rank()) return true;
  bool may_differ = false;
  for (int64_t axis = -3; axis >= -left->rank(); --axis) {
    const Dim& size = left->dim(axis);
    if (size.is_static() && !size.Is(1)) return false;
    if (axis >= -right->rank() && !right->dim(axis).Is(1))
      may_differ = may_differ || !size.SameAs(right->dim(axis));
  }
  return may_differ;
}

// A product whose inner size is 0 should be all zeros. The runtime leaves it unwritten after
// merging a Transpose, or (in 1.26) if one matrix multiplies a batch, and fails to add a bias to
// it. So each sum gets one more term, which is zero.
Value* ProductWithZeroTerm(Builder& b, const Node& product) {
  Value* left = product.input(0);
  Value* right = product.input(1);
  if (!MaySumNoTerms(left, right)) return nullptr;
  const bool is_at_risk = MayMultiplyABatch(left, right) || left->dim(-1).Is(0) ||
                          right->dim(-2).Is(0) || HasMergedTranspose(left) ||
                          HasMergedTranspose(right);
  if (!is_at_risk) return nullptr;
  return b.Op(product.op,
              {WithZeroTerm(b, left, -1), WithZeroTerm(b, right, -2), product.optional_input(2)});
}

// The runtime computes an integer fmod in floating point, which is wrong beyond 2^53.
Value* ExactRemainder(Builder& b, const Node& mod) {
  Value* x = mod.input(0);
  Value* y = mod.input(1);
  if (!IsInteger(x->dtype()) || !mod.attributes.Has("fmod")) return nullptr;
  return b.Sub(x, b.Mul(b.Div(x, y), y));
}

// The runtime lets limit - start overflow in int32.
Value* RangeInInt64(Builder& b, const Node& range) {
  Value* start = range.input(0);
  Value* limit = range.input(1);
  const double span = ConstantScalar(limit).value_or(0) - ConstantScalar(start).value_or(0);
  const bool is_short = HoldsOnlySizes(start) && HoldsOnlySizes(limit) && std::abs(span) < 0x1p31;
  if (start->dtype() != DType::kInt32 || ConstantScalar(start) == 0 || is_short) return nullptr;
  return b.Cast(b.Op("Range", {b.Int64(start), b.Int64(limit), b.Int64(range.input(2))}),
                DType::kInt32);
}

// The runtime's Multinomial rejects an empty batch.
Value* MultinomialWithSpareRow(Builder& b, const Node& draw) {
  if (!MayBeZero(draw.input(0)->dim(0))) return nullptr;
  Value* logits = b.Pad(draw.input(0), b.Vector({0, 0, 1, 0}));
  return b.Slice(b.Op("Multinomial", {logits}, draw.attributes), 0, 0, -1);
}

}  // namespace

bool AvoidKernelFaults(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) {
    if (IsOneOf(node.op, {"Gemm", "MatMul"})) return OneOrNone(ProductWithZeroTerm(b, node));
    if (node.op == "Mod") return OneOrNone(ExactRemainder(b, node));
    if (node.op == "Range") return OneOrNone(RangeInInt64(b, node));
    return OneOrNone(node.op == "Multinomial" ? MultinomialWithSpareRow(b, node) : nullptr);
  });
}

Value* SliceWithHiddenBounds(Builder& b, const Node& slice, const Target& target) {
  Value* x = slice.input(0);
  const std::optional<Ints> axes = ConstantInts(slice.optional_input(3));
  if (target.opset != 10 || !axes || !x->has_rank() || slice.input(1)->constant() == nullptr ||
      slice.input(2)->constant() == nullptr) {
    return nullptr;
  }
  const auto cut = std::ranges::find_if(*axes, [&](int64_t axis) {
    return !x->dim(axis).is_static() && !x->dim(axis).SameAs(slice.output()->dim(axis));
  });
  if (cut == axes->end()) return nullptr;
  Value* size = b.Sizes(x, {NormalizeAxis(*cut, x->rank())});
  Values inputs = slice.inputs();
  inputs[1] = b.Add(inputs[1], b.Div(size, b.Add(size, 1)));
  return b.Raw("Slice", inputs, {}, {slice.output()->type})->output();
}

Value* EinsumAsProduct(Builder& b, const Node& einsum, const Target& /*target*/) {
  const auto is_static = [](const Value* x) { return StaticSizes(x->type.shape).has_value(); };
  if (einsum.inputs().size() != 2 || std::ranges::all_of(einsum.inputs(), is_static))
    return nullptr;
  const std::vector<std::string> sides =
      absl::StrSplit(einsum.attributes.Get<std::string>("equation"), "->");
  const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
  if (sides.size() != 2 || terms.size() != 2) return nullptr;
  const std::optional<Labelled> left = WithLabels(einsum.input(0), terms[0]);
  const std::optional<Labelled> right = WithLabels(einsum.input(1), terms[1]);
  if (!left || !right) return nullptr;
  const Ints result = LabelsOf(sides[1], std::max(left->EllipsisRank(), right->EllipsisRank()));
  return Contracted(b, *left, *right, result, GuardedMatMul).InOrder(b, result);
}

}  // namespace tf2onnx
