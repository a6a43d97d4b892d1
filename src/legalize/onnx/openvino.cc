// Rewrites of nodes that OpenVINO's CPU plugin gets wrong.
#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "legalize/onnx/other_runtimes.h"
#include "legalize/onnx/runtime_patterns.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/integer_bounds.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/algebra/algebra.h"

namespace tf2onnx {
namespace {

// OpenVINO divides and reduces integers in float32, which is exact up to here.
constexpr double kLargestExactInFloat32 = 0x1p24;

bool MayExceedFloat32(const Value* x, double factor = 1) {
  return IsInteger(x->dtype()) && !IsMadeOfSizes(x) &&
         LargestMagnitude(x) * factor > kLargestExactInFloat32;
}

// Sums and products are exact, so the remainder shows by how much a quotient is off.
Value* CorrectedQuotient(Builder& b, Value* x, Value* y) {
  const auto rest = [&](Value* quotient) { return b.Sub(x, b.Mul(quotient, y)); };
  const auto count = [&](Value* condition) { return b.Cast(condition, x->dtype()); };
  Value* quotient = b.Div(x, y);
  quotient = b.Add(quotient, b.Div(rest(quotient), y));
  // Now it is at most one too far from 0. Negated magnitudes hold the lowest integer too.
  const auto negated_size = [&](Value* z) { return b.Min(z, b.Sub(0, z)); };
  Value* left = rest(quotient);
  Value* overshoots = SignsDiffer(b, left, x);
  Value* falls_short = b.And(b.Not(overshoots), b.Not(b.Less(negated_size(y), negated_size(left))));
  Value* away_from_zero = b.Sub(1, b.Mul(count(SignsDiffer(b, x, y)), 2));
  return b.Add(quotient, b.Mul(b.Sub(count(falls_short), count(overshoots)), away_from_zero));
}

Value* CorrectedRemainder(Builder& b, const Node& mod) {
  Value* x = mod.input(0);
  Value* y = mod.input(1);
  Value* rest = b.Sub(x, b.Mul(CorrectedQuotient(b, x, y), y));
  return mod.attributes.Has("fmod") ? rest : FlooredRemainder(b, rest, y);
}

// The runtime multiplies by 1 / y, so 41 / 41 is below 1.
Value* WithWholeQuotients(Builder& b, const Node& div) {
  Value* quotient = b.Div(div.input(0), div.input(1));
  Value* whole = b.Op("Floor", {b.Add(quotient, 0.5)});
  return b.Where(b.Equal(b.Mul(whole, div.input(1)), div.input(0)), whole, quotient);
}

// CumSum and ArgMax are exact.
Value* ReducedExactly(Builder& b, const Node& node) {
  Value* x = node.input(0);
  const Ints axes = ReducedAxes(node);
  const auto terms = static_cast<double>(ReducedCount(x, node.optional_input(1)).value_or(1 << 20));
  if (axes.empty() || !MayExceedFloat32(x, node.op == "ReduceSum" ? terms : 1)) return nullptr;
  for (const int64_t axis : axes) {
    // A Pad would round its value. This one is there for an empty axis.
    Ints one_row(x->rank(), 1);
    one_row[axis] = 0;
    Value* shape = b.Add(b.Mul(b.ShapeOf(x), b.Vector(one_row)), b.Sub(1, b.Vector(one_row)));
    x = b.Concat({b.Expand(NeutralOf(b, node.op, x->dtype()), shape), x}, axis);
    if (node.op == "ReduceSum") {
      x = b.Gather(b.Op("CumSum", {x, b.Scalar(DType::kInt64, axis)}), b.Vector({-1}), axis);
    } else {
      Value* places = b.Op(node.op == "ReduceMax" ? "ArgMax" : "ArgMin", {x}, {{"axis", axis}});
      x = b.Op("GatherElements", {x, places}, {{"axis", axis}});
    }
  }
  return node.attributes.GetOr<int64_t>("keepdims", 1) != 0 ? x : b.Squeeze(x, axes);
}

// The extreme of no floats is the largest finite one, where it should be infinite.
Value* InfiniteIfEmpty(Builder& b, const Node& node) {
  Value* x = node.input(0);
  const Ints axes = ReducedAxes(node);
  if (axes.empty() || ReducedCount(x, node.optional_input(1)) > 0) return nullptr;
  Value* has_values = b.Less(0, b.Reduce("ReduceMin", b.Sizes(x, axes), {0}, false));
  return b.Where(has_values, b.Op(node.op, node.inputs(), node.attributes),
                 NeutralOf(b, node.op, x->dtype()));
}

// The runtime rounds the bias to a whole number.
Value* LrnWithBiasOfOne(Builder& b, const Node& lrn) {
  Attributes attributes = lrn.attributes;
  const auto bias = attributes.Get<float>("bias");
  if (bias == std::trunc(bias) || bias < 0) return nullptr;
  attributes.Set("bias", 1.F);
  attributes.Set("alpha", attributes.Get<float>("alpha") / bias);
  return b.Mul(b.Op("LRN", lrn.inputs(), attributes),
               std::pow(double{bias}, -attributes.Get<float>("beta")));
}

// The runtime pads with 0 if the value is no constant, and rounds a constant to float32.
Value* PadByChoice(Builder& b, const Node& pad) {
  Value* x = pad.input(0);
  Value* fill = pad.optional_input(2);
  if (fill == nullptr || (fill->constant() != nullptr && !MayExceedFloat32(fill))) return nullptr;
  Value* inside = b.Pad(b.Expand(b.Scalar(DType::kFloat32, 1), b.ShapeOf(x)), pad.input(1));
  return b.Where(b.Cast(inside, DType::kBool), b.Pad(x, pad.input(1)), b.Reshape(fill, Ints{}));
}

// The runtime orders equal elements in any way. So this sorts again by keys that all differ.
Values StableTopK(Builder& b, const Node& top) {
  Value* x = top.input(0);
  Value* count = top.input(1);
  if (top.output(1)->uses().empty() || !x->has_rank() || ConstantScalar(count) == 0) return {};
  const int64_t axis = NormalizeAxis(top.attributes.GetOr<int64_t>("axis", -1), x->rank());
  const auto pick = [&](Value* from, Value* places) {
    return b.Op("GatherElements", {from, places}, {{"axis", axis}});
  };
  const auto smallest = [&](Value* keys) {
    return b.MultiOp("TopK", {keys, count}, {{"axis", axis}, {"largest", 0}}, 2)[1];
  };
  Value* values = b.MultiOp("TopK", top.inputs(), top.attributes, 2)[0];

  // Takes all elements beyond the last value, and the first of those that equal it.
  Value* last = b.Gather(values, b.Sub(count, 1), axis);
  Value* size = b.Sizes(x, {axis});
  const bool takes_largest = top.attributes.GetOr<int64_t>("largest", 1) != 0;
  Value* is_beyond = takes_largest ? b.Less(last, x) : b.Less(x, last);
  Value* tier = b.Where(is_beyond, 0, b.Sub(2, b.Int64(b.Equal(x, last))));
  Value* taken = smallest(b.Add(b.Mul(tier, size), Along(b, b.Iota(size), axis, x->rank())));

  // Sorts those by their run of equal values, then by their place. The keys must fit int32.
  constexpr int64_t kMostKeyed = 46340;
  Value* places = b.MultiOp("TopK", {pick(x, taken), count}, top.attributes, 2)[1];
  Value* previous = b.Gather(values, b.Max(b.Sub(b.Iota(count), 1), 0), axis);
  Value* runs =
      b.Op("CumSum", {b.Int64(b.Not(b.Equal(values, previous))), b.Scalar(DType::kInt64, axis)});
  Value* keys = b.Where(b.Less(kMostKeyed, count), runs, b.Add(b.Mul(runs, count), places));
  return {values, pick(taken, pick(places, smallest(keys)))};
}

// The runtime gives a DFT of real numbers the wrong shape.
Value* AsComplexDft(Builder& b, const Node& dft) {
  Value* x = dft.input(0);
  if (!x->dim(-1).Is(1) || dft.optional_input(1) != nullptr) return nullptr;
  Value* pairs = PaddedFrom(b, x, x->rank() - 1, b.Vector({0}), b.Vector({1}));
  Value* bins = b.Op("DFT", {pairs, nullptr, dft.optional_input(2)});
  if (dft.attributes.GetOr<int64_t>("onesided", 0) == 0) return bins;
  const int64_t axis =
      NormalizeAxis(ConstantInts(dft.optional_input(2)).value_or(Ints{-2})[0], x->rank());
  return b.Slice(bins, b.Vector({0}), b.Add(b.Div(b.Sizes(x, {axis}), 2), 1), {axis});
}

// The runtime fuses the elementwise ops that follow a reduction of three axes, and then takes the
// wrong elements of their constants.
bool IsFusedWrongly(const Node& reduction) {
  if (!reduction.input(0)->has_rank() || reduction.input(0)->rank() != 3) return false;
  for (const Value* x = reduction.output(); x->uses().size() == 1;) {
    const Node& reader = *x->uses()[0].node;
    if (!IsElementwise(reader.op)) return false;
    for (const Value* other : reader.inputs()) {
      if (other == x || other == nullptr) continue;
      if (other->constant() == nullptr) return false;
      if (other->constant()->size() > 1) return true;
    }
    x = reader.output();
  }
  return false;
}

// The runtime fails to merge such a node with a QuantizeLinear that follows.
bool WidensSixteenBits(const Node& node) {
  const Value* x = node.input(0);
  return IsOneOf(node.op, {"Cast", "DequantizeLinear"}) && IsInteger(x->dtype()) &&
         SizeOf(x->dtype()) == 2 && IsFloat(node.output()->dtype()) && x->constant() == nullptr &&
         MadeBy(x, "QuantizeLinear") == nullptr;
}

Value* ForOneResult(Builder& b, const Node& node) {
  const Value* x = node.optional_input(0);
  if (x == nullptr) return nullptr;
  if (node.op == "Div" && MayExceedFloat32(x))
    return CorrectedQuotient(b, node.input(0), node.input(1));
  if (node.op == "Mod" && MayExceedFloat32(x)) return CorrectedRemainder(b, node);
  if (IsFloat(x->dtype()) && NeedsExactQuotient(node)) return WithWholeQuotients(b, node);
  if (node.op == "Relu" && IsInteger(x->dtype())) return b.Max(node.input(0), 0);
  if (IsOneOf(node.op, {"ReduceMax", "ReduceMin"}) && IsFloat(x->dtype()))
    return InfiniteIfEmpty(b, node);
  if (IsOneOf(node.op, {"ReduceMax", "ReduceMin", "ReduceSum"})) return ReducedExactly(b, node);
  if (node.op == "DFT") return AsComplexDft(b, node);
  if (node.op == "LRN") return LrnWithBiasOfOne(b, node);
  if (node.op == "Pad") return PadByChoice(b, node);
  // Its tail is off by 2e-6, and may be negative.
  return node.op == "Softplus" ? SoftplusByFormula(b, node.input(0)) : nullptr;
}

// Whether the input lists axes or sizes. The runtime reads an empty list rightly.
bool IsListOfAxes(const Use& use) {
  const std::string& op = use.node->op;
  return use.index > 0 &&
         (IsReduction(op) || IsReshaping(op) || IsOneOf(op, {"Expand", "Pad", "Resize", "Tile"}));
}

}  // namespace

Values RewriteForOpenVino(Builder& b, Node& node) {
  if (node.op == "TopK") return StableTopK(b, node);
  // With free sizes, the runtime ignores the lengths.
  if (IsOneOf(node.op, {"GRU", "LSTM", "RNN"}))
    return StaticSizes(node.input(0)->type.shape) ? Values{} : RecurrentWithoutLengths(b, node);
  Value* result = ForOneResult(b, node);
  const bool needs_shield =
      result == nullptr && node.optional_input(0) != nullptr &&
      (WidensSixteenBits(node) || (IsReduction(node.op) && IsFusedWrongly(node)));
  if (!needs_shield) return OneOrNone(result);
  return {
      Shielded(b, b.Raw(node.op, node.inputs(), node.attributes, {node.output()->type})->output())};
}

bool ShieldProductsOfData(Graph& graph) {
  const auto gives_data = [](const Node& node) {
    return node.op == "Dequantize" && !IsWeights(node.output());
  };
  if (std::ranges::none_of(graph.nodes(), gives_data)) return false;
  RewriteNodes(graph, [](Builder& b, Node& node) {
    if (IsOneOf(node.op, {"Conv", "Einsum", "Gemm", "MatMul"}) && node.inputs().size() > 1 &&
        !IsWeights(node.input(1)))
      node.SetInput(1, Shielded(b, node.input(1)));
    return Values{};
  });
  return true;
}

void ComputeEmptyConstants(Graph& graph) {
  Builder b(graph);
  for (Node& node : graph.nodes()) {
    const Tensor* tensor = node.op == "Constant" ? node.output()->constant() : nullptr;
    if (tensor == nullptr || tensor->size() > 0 || !IsNumberOrBool(tensor->dtype())) continue;
    b.InsertBefore(&node);
    b.SetOrigin(node.name);
    Value* computed = b.Raw("Expand", {b.Scalar(tensor->dtype(), 0), b.Vector(tensor->shape())}, {},
                            {tensor->type()})
                          ->output();
    for (const Use& use : std::vector(node.output()->uses())) {
      if (!IsListOfAxes(use)) use.node->SetInput(use.index, computed);
    }
  }
  EraseUnusedNodes(graph);
}

}  // namespace tf2onnx
