#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "ir/match.h"
#include "legalize/onnx/kernels.h"
#include "legalize/onnx/passes.h"
#include "legalize/onnx/runtime_patterns.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/symbolic_elements.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/fusion/layer_norm_spellings.h"

namespace tf2onnx {
namespace {

// Returns null to keep the node.
Value* Shield(Builder& b, Node& node, int64_t input) {
  node.SetInput(input, Shielded(b, node.input(input)));
  return nullptr;
}

// The runtime merges a Pad with zeros into the pool below it. A MaxPool then pads with -infinity,
// and either pool fails to load if the padding is as wide as its window.
Value* PoolAfterPad(Builder& b, Node& pool, int /*opset*/) {
  const Node* pad = NodeAbove(pool.input(0), "Pad");
  if (pad == nullptr || pad->attributes.Has("mode")) return nullptr;
  const std::optional<Ints> amounts = ConstantInts(pad->input(1));
  if (!amounts) return nullptr;
  const int64_t widest =
      std::ranges::max(*amounts) + std::ranges::max(pool.attributes.GetOr("pads", Ints{0}));
  const bool is_harmless = pool.op == "AveragePool" &&
                           widest < std::ranges::min(pool.attributes.Get<Ints>("kernel_shape"));
  return is_harmless ? nullptr : Shield(b, pool, 0);
}

// The runtime merges a Relu with a neighbouring Clip or Gemm, which fails in float64.
Value* Relu(Builder& b, Node& relu, int opset) {
  const bool is_at_risk = relu.output()->dtype() == DType::kFloat64 &&
                          HasKernel("Max", {.opset = opset}, DType::kFloat64);
  return is_at_risk ? b.Max(relu.input(0), 0) : nullptr;
}

// Merging a Relu into a Clip raises its lower bound to 0. If the upper bound is negative, the model
// then fails to load.
Value* GuardClip(Builder& b, Node& clip, int opset) {
  const Value* highest = clip.optional_input(2);
  const bool is_at_risk = opset < 11 && highest != nullptr &&
                          ConstantScalar(highest).value_or(0) < 0 &&
                          NodeAbove(clip.input(0), "Relu") != nullptr;
  return is_at_risk ? Shield(b, clip, 0) : nullptr;
}

// The runtime turns (1 / x) * y into y / x. That is wrong for integers, and where the 1 adds axes
// by broadcasting. So this writes -(-1 / x).
Value* UnmergedReciprocal(Builder& b, const Node& div) {
  const DType dtype = div.output()->dtype();
  if (ConstantScalar(div.input(0)) != 1 || IsUnsigned(dtype)) return nullptr;
  if (IsFloat(dtype) && MatchScalarOperand(&div)) return nullptr;
  return b.Op("Neg", {b.Div(b.Op("Neg", {div.input(0)}), div.input(1))});
}

// The runtime merges a scalar factor of a MatMul's operand or result into it, as a float32 that
// scales the finished sums. Whether that would change the result for this Mul or Div.
bool IsUnsafeScale(const Node* node) {
  const bool scales = node != nullptr && IsOneOf(node->op, {"Div", "Mul"});
  const auto operands = scales ? MatchConstantOperand(*node) : std::nullopt;
  const std::optional<double> number = operands ? ConstantScalar(operands->constant) : std::nullopt;
  if (!operands || !number || !IsFloat(node->output()->dtype())) return false;
  constexpr double kFarthestFromOne = 1e9;
  const double size = std::abs(*number);
  return node->output()->dtype() == DType::kFloat64 || NeedsExactQuotient(*node) ||
         !(size < kFarthestFromOne && size * kFarthestFromOne > 1);
}

Value* MatMul(Builder& b, Node& product, int /*opset*/) {
  for (const int64_t input : {0, 1}) {
    if (FirstAbove(product.input(input), IsUnsafeScale) != nullptr) Shield(b, product, input);
  }
  return nullptr;
}

// The runtime merges a batch norm into the MatMul above it as a scale for each column. That is
// wrong if a Reshape between them has put other values on the channel axis.
Value* BatchNormalization(Builder& b, Node& norm, int /*opset*/) {
  const auto ends_search = [](const Node* node) {
    return node->op == "MatMul" || IsReshaping(node->op);
  };
  const Node* above = FirstAbove(norm.input(0), ends_search);
  while (above != nullptr && above->op != "MatMul")
    above = FirstAbove(above->input(0), ends_search);
  return above != nullptr ? Shield(b, norm, 0) : nullptr;
}

// The runtime removes x + 0 and x * 1, and reads the constant as a float32 to decide. This hides a
// float64 constant that only rounds to 0 or 1.
Value* NearlyIdle(Builder& b, const Node& node) {
  const std::optional<ScalarOperand> scalar = MatchScalarOperand(&node);
  if (!scalar || node.output()->dtype() != DType::kFloat64) return nullptr;
  const bool adds = IsOneOf(node.op, {"Add", "Sub"});
  const double distance = std::abs(scalar->number - (adds ? 0 : 1));
  const double unseen =
      adds ? std::numeric_limits<float>::min() : std::numeric_limits<float>::epsilon();
  if (distance == 0 || !(distance < unseen) || (scalar->number_is_first && node.op == "Sub")) {
    return nullptr;
  }
  Value* negated = b.Op("Neg", {scalar->variable});
  if (adds) return b.Sub(node.op == "Add" ? scalar->number : -scalar->number, negated);
  return scalar->number_is_first ? b.Binary(node.op, -scalar->number, negated)
                                 : b.Binary(node.op, negated, -scalar->number);
}

// When the runtime fuses (x * 0.5) * (1 + tanh(...)) into a Gelu, it removes x * 0.5 even if
// another node reads it.
bool IsSharedHalfOfGelu(const Node& product, int64_t input) {
  const std::optional<ScalarOperand> half = MatchScalarOperand(MadeBy(product.input(input), "Mul"));
  return half && half->number == 0.5 && product.input(input)->uses().size() > 1 &&
         MadeBy(product.input(1 - input), "Add") != nullptr;
}

// The runtime merges MatMulInteger, its Cast, a product of two scales and a bias. It then applies a
// scale for each row to the bias too.
bool ScalesIntegerProduct(const Node& product, int64_t input) {
  return NodeAbove(product.input(input), "Mul") != nullptr &&
         NodeAbove(product.input(1 - input), "MatMulInteger") != nullptr;
}

Value* Arithmetic(Builder& b, Node& node, int /*opset*/) {
  if (const std::optional<ConstantOperand> operands = MatchConstantOperand(node)) {
    const int64_t variable = operands->constant_is_first ? 1 : 0;
    // The runtime takes an empty constant for 0 or 1 and removes the node, so the result would not
    // be empty.
    if (operands->constant->constant()->size() == 0) {
      return b.Expand(operands->constant, b.ShapeOf(operands->variable));
    }
    if (Value* respelled = NearlyIdle(b, node)) return respelled;
    if (IsUnsafeScale(&node) && NodeAbove(operands->variable, "MatMul") != nullptr) {
      Shield(b, node, variable);
    }
  }
  for (const int64_t input : {0, 1}) {
    if (node.op == "Mul" && (IsSharedHalfOfGelu(node, input) || ScalesIntegerProduct(node, input)))
      Shield(b, node, input);
  }
  if (node.op != "Div") return nullptr;
  for (const int64_t input : {0, 1}) {
    if (IsRootOfMeanPower(node.input(input)) && !IsFusedRightly(node)) Shield(b, node, input);
  }
  node.attributes.Erase(kDividesCenteredRows);
  return UnmergedReciprocal(b, node);
}

// The runtime drops the first of two Casts if the second is to an integer that is no wider. That
// loses the rounding or wrapping of the first.
bool LosesFirstCast(const Node& second) {
  const Node* first = MadeBy(second.input(0), "Cast");
  if (first == nullptr || !IsInteger(second.output()->dtype())) return false;
  const DType source = first->input(0)->dtype();
  const DType middle = first->output()->dtype();
  return (IsFloat(source) || IsFloat(middle)) && IsNumberOrBool(middle) && middle != DType::kBool &&
         SizeOf(second.output()->dtype()) <= SizeOf(middle);
}

// The runtime moves a Transpose past a Cast to merge it into a MatMul. Loading may then crash if
// the Transpose moves the batch axis, and fails in 1.26 if the Cast is also a graph output.
bool BreaksTransposeFusion(const Value* x) {
  const Node* cast = NodeAbove(x, "Cast");
  if (cast != nullptr && IsFloat(x->dtype()) && NodeAbove(cast->input(0), "Transpose") != nullptr)
    return true;
  // The runtime adds Casts of its own to float16.
  const auto moves_batch = [](const Node* node) {
    const Ints order = node->op == "Transpose" ? node->attributes.GetOr("perm", Ints{}) : Ints{};
    return order.size() > 2 && order[0] != 0;
  };
  return x->dtype() == DType::kFloat16 && FirstAbove(x, moves_batch) != nullptr;
}

// Softplus has no float16 kernel, so the runtime would inline log(1 + exp(x)), which overflows.
Value* SoftplusInFloat32(Builder& b, Value* x) {
  return b.Cast(b.Op("Softplus", {b.Cast(x, DType::kFloat32)}), DType::kFloat16);
}

// The runtime turns a Gather of a Range into a Slice, where a negative bound counts from the end.
bool GathersRangeBelowZero(const Node& gather) {
  const Node* range = NodeAbove(gather.input(1), "Range");
  return range != nullptr && !std::ranges::all_of(range->inputs(), [](const Value* bound) {
           const std::optional<Dims> elements = ElementsOf(bound);
           return elements && elements->at(0).IsNonNegative();
         });
}

// Like RewriteNodes(), for a rule that may also change the node's inputs in place.
bool RewriteOrRewire(Graph& graph, const RewriteRule& rule) {
  bool rewired = false;
  const bool replaced = RewriteNodes(graph, [&](Builder& b, Node& node) {
    const Values inputs = node.inputs();
    Values results = rule(b, node);
    rewired = rewired || node.inputs() != inputs;
    return results;
  });
  return replaced || rewired;
}

}  // namespace

bool GuardAgainstRewrites(Graph& graph, int opset) {
  using Rule = Value* (*)(Builder&, Node&, int);
  static const absl::flat_hash_map<std::string_view, Rule> rules = {
      {"Add", Arithmetic}, {"AveragePool", PoolAfterPad},
      {"Div", Arithmetic}, {"MatMul", MatMul},
      {"Mul", Arithmetic}, {"MaxPool", PoolAfterPad},
      {"Sub", Arithmetic}, {"BatchNormalization", BatchNormalization},
      {"Relu", Relu},      {"Clip", GuardClip},
  };
  return RewriteOrRewire(graph, [opset](Builder& b, Node& node) {
    const auto found = rules.find(node.op);
    return OneOrNone(found != rules.end() ? found->second(b, node, opset) : nullptr);
  });
}

bool GuardFinalGraph(Graph& graph) {
  return RewriteOrRewire(graph, [](Builder& b, Node& node) {
    if (node.op == "Softplus" && node.output()->dtype() == DType::kFloat16)
      return Values{SoftplusInFloat32(b, node.input(0))};
    if (node.op == "Cast" && LosesFirstCast(node))
      node.SetInput(0, InItsOwnShape(b, node.input(0)));
    if (node.op == "Gather" && GathersRangeBelowZero(node))
      node.SetInput(1, InItsOwnShape(b, node.input(1)));
    for (const int64_t input : {0, 1}) {
      if (node.op != "MatMul" || !BreaksTransposeFusion(node.input(input))) continue;
      // A Concat of one input is the only barrier here: a Transpose passes Reshape and Max(x, x).
      Value* x = node.input(input);
      node.SetInput(input, b.Raw("Concat", {x}, {{"axis", 0}}, {x->type})->output());
    }
    return Values{};
  });
}

}  // namespace tf2onnx
