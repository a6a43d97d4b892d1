#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/pattern.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/simplify.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/algebra/per_channel.h"
#include "optimizer/cleanup/passes.h"

namespace tf2onnx {
namespace {

// Replaces a Transpose that moves no data, or two reshaping nodes in a row, with one Reshape.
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

// x * scale + shift by channel: a batch norm with no convolution to fold into, as in DenseNet.
Value* AsBatchNormalization(Builder& b, const Node& add) {
  if (add.op != "Add" || add.output()->dtype() != DType::kFloat32) return nullptr;
  using namespace pattern;
  Value* x = nullptr;
  Value* scale = nullptr;
  Value* shift = nullptr;
  const auto affine = OpWithConstant("Add", OneUse(OpWithConstant("Mul", Any(x), scale)), shift);
  if (!affine(add.output())) return nullptr;
  if (scale->constant()->size() == 1 || !x->has_rank() || x->rank() < 3) return nullptr;
  scale = AsPerChannel(b, scale, x, 1);
  shift = AsPerChannel(b, shift, x, 1);
  if (scale == nullptr || shift == nullptr) return nullptr;
  // Variance and epsilon add up to exactly 1. Some runtimes reject an epsilon of 0.
  constexpr float kEpsilon = 0x1p-16F;
  Value* mean = b.Expand(b.Scalar(x->dtype(), 0), b.ShapeOf(scale));
  return b.Op("BatchNormalization", {x, scale, shift, mean, b.Add(mean, 1 - kEpsilon)},
              {{"epsilon", kEpsilon}});
}

bool SumsProducts(const Node* node) {
  return node != nullptr && IsOneOf(node->op, {"Conv", "Gemm", "LayerNormalization", "MatMul"});
}

// Returns the x of x + 0 or x - 0, or null.
Value* ShiftedByZero(const Node* node) {
  const bool shifts = node != nullptr && IsOneOf(node->op, {"Add", "Sub"});
  const auto operands = shifts ? MatchConstantOperand(*node) : std::nullopt;
  if (!operands || (node->op == "Sub" && operands->constant_is_first)) return nullptr;
  Value* x = operands->variable;
  const Tensor& constant = *operands->constant->constant();
  constexpr int64_t kLargestBias = 1 << 14;
  const bool keeps_shape =
      x->has_rank() && node->output()->has_rank() && SameDims(x->dims(), node->output()->dims());
  if (!IsFloat(x->dtype()) || !keeps_shape || constant.size() > kLargestBias) return nullptr;
  const bool is_zero = constant.Read().view().find_first_not_of('\0') == std::string_view::npos;
  return is_zero ? x : nullptr;
}

// Drops x - 0. Adding 0 turns -0 into 0, so x + 0 is dropped only next to a sum of products, which
// gives no -0 and does not depend on the sign of a zero.
Value* WithoutZero(Builder& /*b*/, const Node& node) {
  Value* x = ShiftedByZero(&node);
  if (x == nullptr) return nullptr;
  const auto ignores_sign = [](const Use& use) { return SumsProducts(use.node); };
  if (std::ranges::all_of(node.output()->uses(), ignores_sign)) {
    Value* further = ShiftedByZero(x->producer());
    return further != nullptr ? further : x;
  }
  const Node* reshape = MadeBy(x, "Reshape");
  const bool is_idle =
      node.op == "Sub" || SumsProducts((reshape != nullptr ? reshape->input(0) : x)->producer());
  return is_idle ? x : nullptr;
}

// Softmax(x + c) is Softmax(x). A large c stays, because adding it rounds x.
Value* WithoutShift(Builder& b, const Node& softmax) {
  if (softmax.op != "Softmax") return nullptr;
  const std::optional<ScalarOperand> shift = MatchScalarOperand(MadeBy(softmax.input(0), "Add"));
  if (!shift || !(std::abs(shift->number) <= 1)) return nullptr;
  return b.Op("Softmax", {shift->variable}, softmax.attributes);
}

// Returns the i of where(i < 0, i + size, i), or null.
Value* Unwrapped(const Value* indices, const Dim& size) {
  const Node* where = MadeBy(indices, "Where");
  if (where == nullptr) return nullptr;
  Value* given = where->input(2);
  const auto test = MatchScalarOperand(MadeBy(where->input(0), "Less"));
  const auto sum = MatchScalarOperand(MadeBy(where->input(1), "Add"));
  const bool tests_sign =
      test && test->variable == given && !test->number_is_first && test->number == 0;
  const bool adds_size = sum && sum->variable == given && size.is_static() &&
                         sum->number == static_cast<double>(size.value());
  return tests_sign && adds_size ? given : nullptr;
}

// From opset 11, Gather itself counts a negative index from the end.
Value* WithPlainIndices(Builder& b, const Node& gather) {
  if (gather.op != "Gather" || !gather.input(0)->has_rank()) return nullptr;
  const auto axis = gather.attributes.GetOr<int64_t>("axis", 0);
  Value* indices = Unwrapped(gather.input(1), gather.input(0)->dim(axis));
  return indices != nullptr ? b.Gather(gather.input(0), indices, axis) : nullptr;
}

// Gather(Unsqueeze(x, axis), 0, axis) is x.
Value* WithoutAddedAxis(Builder& /*b*/, const Node& gather) {
  const Node* added = gather.op == "Gather" ? MadeBy(gather.input(0), "Unsqueeze") : nullptr;
  if (added == nullptr || ConstantScalar(gather.input(1)) != 0 || gather.input(1)->rank() != 0 ||
      ConstantInts(added->input(1)) != Ints{gather.attributes.GetOr<int64_t>("axis", 0)}) {
    return nullptr;
  }
  return added->input(0);
}

// Whether a Concat makes the value, and only another along the same axis reads it.
bool IsInnerConcat(const Value* value) {
  const Node* inner = MadeBy(value, "Concat");
  const Node* outer = value->uses().size() == 1 ? value->uses()[0].node : nullptr;
  return inner != nullptr && outer != nullptr && outer->op == "Concat" &&
         outer->output()->graph() == value->graph() &&
         inner->attributes.Get<int64_t>("axis") == outer->attributes.Get<int64_t>("axis");
}

Value* AsOneConcat(Builder& b, const Node& concat) {
  if (concat.op != "Concat") return nullptr;
  // The outermost takes them all at once; each on its own would copy a long chain many times.
  if (IsInnerConcat(concat.output()) || std::ranges::none_of(concat.inputs(), IsInnerConcat))
    return nullptr;
  Values parts;
  Values pending(concat.inputs().rbegin(), concat.inputs().rend());
  while (!pending.empty()) {
    Value* part = pending.back();
    pending.pop_back();
    if (IsInnerConcat(part)) {
      const auto& inner = part->producer()->inputs();
      pending.insert(pending.end(), inner.rbegin(), inner.rend());
    } else {
      parts.push_back(part);
    }
  }
  return b.Op("Concat", parts, concat.attributes);
}

}  // namespace

bool ChooseCheaperOps(Graph& graph, int opset) {
  return RewriteNodes(graph, [opset](Builder& b, Node& node) {
    if (node.optional_input(0) == nullptr || node.output_count() != 1) return Values{};
    for (const auto rule : {AsOneReshape, AsBatchNormalization, WithoutZero, WithoutShift,
                            WithoutAddedAxis, AsOneConcat}) {
      if (Value* cheaper = rule(b, node)) return Values{cheaper};
    }
    return OneOrNone(opset >= 11 ? WithPlainIndices(b, node) : nullptr);
  });
}

}  // namespace tf2onnx
