// Rewrites of nodes that OpenCV's dnn module lacks or gets wrong.
#include <algorithm>
#include <numbers>

#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/onnx/other_runtimes.h"
#include "legalize/onnx/runtime_patterns.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/recurrent.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/algebra/algebra.h"

namespace tf2onnx {
namespace {

// The runtime saturates where a cast between integers should wrap.
Value* WrappingCast(Builder& b, const Node& cast) {
  Value* x = cast.input(0);
  const DType dtype = cast.output()->dtype();
  if (!IsInteger(x->dtype()) || !IsInteger(dtype) || SizeOf(dtype) > 2 ||
      HoldsExactly(dtype, x->dtype()))
    return nullptr;
  const auto [lowest, highest] = LevelsOf(dtype);
  return b.Cast(b.Add(b.Binary("Mod", b.Sub(b.Int64(x), lowest), highest - lowest + 1), lowest),
                dtype);
}

// The runtime takes the logarithm of a Softmax, which underflows.
Value* LogSoftmaxByFormula(Builder& b, const Node& node) {
  const Ints axes = {node.attributes.GetOr<int64_t>("axis", -1)};
  Value* shifted = b.Sub(node.input(0), b.Reduce("ReduceMax", node.input(0), axes, true));
  return b.Sub(shifted, b.Op("Log", {b.Reduce("ReduceSum", b.Op("Exp", {shifted}), axes, true)}));
}

// The runtime fails to reduce an empty axis, so each free one gets an element that changes nothing.
Value* WithNeutralElement(Builder& b, const Node& reduction) {
  Value* x = reduction.input(0);
  Ints free_axes = ReducedAxes(reduction);
  std::erase_if(free_axes,
                [&](int64_t axis) { return x->dim(axis).is_static() && !x->dim(axis).Is(0); });
  if (free_axes.empty() || reduction.op == "ReduceMean") return nullptr;
  Ints pads(2 * x->rank());
  for (const int64_t axis : free_axes) pads[axis] = 1;
  Values inputs = reduction.inputs();
  inputs[0] = b.Pad(x, b.Vector(pads), NeutralOf(b, reduction.op, x->dtype()));
  return b.Op(reduction.op, inputs, reduction.attributes);
}

// The runtime's only random op is RandomNormalLike.
Value* FromNormalDraws(Builder& b, const Node& draw) {
  Value* shape = draw.op.ends_with("Like") ? b.ShapeOf(draw.input(0))
                                           : b.Vector(draw.attributes.Get<Ints>("shape"));
  Value* x = b.Op("RandomNormalLike", {b.Expand(b.Scalar(DType::kFloat32, 0), shape)});
  const DType dtype = draw.output()->dtype();
  if (draw.op.starts_with("RandomNormal")) return b.Cast(x, dtype);
  const double below_one = 1 - (SizeOf(dtype) == 2 ? 0x1p-11 : 0x1p-24);
  Value* uniform = b.Mul(b.Add(b.Op("Erf", {b.Mul(x, 1 / std::numbers::sqrt2)}), 1), 0.5);
  return b.Cast(b.Clip(uniform, 0, below_one), dtype);
}

// The runtime rejects a negative threshold. So each score becomes its rank, or 0 if it is too low.
Value* SuppressionByRanks(Builder& b, const Node& suppression) {
  constexpr int64_t kScores = 1;
  constexpr int64_t kThreshold = 4;
  Values inputs = suppression.inputs();
  if (ConstantScalar(inputs.at(kThreshold)) >= 0) return nullptr;
  Value* scores = inputs[kScores];
  Value* count = b.Sizes(scores, {2});
  Value* is_candidate = b.Less(inputs[kThreshold], scores);
  const auto sorted_places = [&](Value* keys, int64_t largest) {
    return b.MultiOp("TopK", {keys, count}, {{"axis", 2}, {"largest", largest}}, 2)[1];
  };
  Value* ranks =
      sorted_places(sorted_places(b.Where(is_candidate, scores, inputs[kThreshold]), 1), 0);
  inputs[kScores] = b.Where(is_candidate, b.Cast(b.Sub(count, ranks), DType::kFloat32), 0);
  inputs[kThreshold] = b.Scalar(DType::kFloat32, 0);
  return b.Op(suppression.op, inputs, suppression.attributes);
}

// The runtime rejects more indices than there are rows.
Value* AsScatterND(Builder& b, const Node& scatter) {
  Value* x = scatter.input(0);
  if (!x->has_rank() || scatter.attributes.GetOr<int64_t>("axis", 0) != 0) return nullptr;
  Value* row_size = SizeBetween(b, x, 1, x->rank());
  Value* columns = b.Reshape(b.Iota(row_size), b.Slice(b.ShapeOf(x), 0, 1, x->rank()));
  Value* places = b.Add(b.Mul(b.Int64(scatter.input(1)), row_size), columns);
  Attributes attributes = scatter.attributes;
  attributes.Erase("axis");
  Value* y = b.Op("ScatterND",
                  {AsVector(b, x), b.Reshape(places, Ints{-1, 1}), AsVector(b, scatter.input(2))},
                  attributes);
  return b.Refine(b.Reshape(y, b.ShapeOf(x)), x->type.shape);
}

// Whether the value is some x * (Erf(y) + c).
bool EndsGelu(Value* value) {
  const auto is_shifted_erf = [](const Value* factor) {
    const std::optional<ScalarOperand> sum = MatchScalarOperand(MadeBy(factor, "Add"));
    return sum && MadeBy(sum->variable, "Erf") != nullptr;
  };
  const Node* product = MadeBy(value, "Mul");
  return product != nullptr && std::ranges::any_of(product->inputs(), is_shifted_erf);
}

// The runtime takes any x * HardSigmoid(y) for HardSwish(y). It takes a factor after a Gelu for
// that Gelu's 0.5, and crashes if it is no constant.
Value* WithShieldedGate(Builder& b, const Node& product) {
  for (const int64_t side : {0, 1}) {
    const Node* gate = MadeBy(product.input(side), "HardSigmoid");
    Value* other = product.input(1 - side);
    if ((gate != nullptr && gate->input(0) != other) ||
        (EndsGelu(product.input(side)) && other->constant() == nullptr)) {
      Value* shielded = Shielded(b, product.input(side));
      return b.Mul(EndsGelu(other) ? Shielded(b, other) : other, shielded);
    }
  }
  return nullptr;
}

bool IsSumOfLevels(const Value* x) {
  const Node* sum = MadeBy(x, "Add");
  return sum != nullptr && MadeBy(sum->input(0), "DequantizeLinear") != nullptr &&
         MadeBy(sum->input(1), "DequantizeLinear") != nullptr;
}

// The runtime accepts only the default activations, and only for one direction if they are named.
void DropDefaultActivations(Node& layer) {
  if (layer.op != "RNN" && !WhyCantRun(layer.op, ActivationsOf(layer), false, Runtime::kOpenCv))
    layer.attributes.Erase("activations");
}

Value* ForOneResultInOpenCv(Builder& b, const Node& node) {
  if (IsRandom(node.op) && !IsOneOf(node.op, {"Multinomial", "RandomNormalLike"}))
    return FromNormalDraws(b, node);
  Value* x = node.optional_input(0);
  if (node.op == "Cast") return WrappingCast(b, node);
  if (node.op == "LogSoftmax") return LogSoftmaxByFormula(b, node);
  // It overflows.
  if (node.op == "Softplus") return SoftplusByFormula(b, x);
  if (node.op == "Relu" && IsInteger(x->dtype())) return b.Max(x, 0);
  // It fails to merge a sum of levels with a Relu.
  if (node.op == "Relu" && IsSumOfLevels(x)) return b.Op("Relu", {Shielded(b, x)});
  if (node.op == "Mul") return WithShieldedGate(b, node);
  if (node.op == "NonMaxSuppression") return SuppressionByRanks(b, node);
  if (IsReduction(node.op)) return WithNeutralElement(b, node);
  if (node.op == "ReverseSequence" && x->has_rank()) {
    return ReverseSequenceByGather(b, x, node.input(1), node.attributes.Get<int64_t>("time_axis"),
                                   node.attributes.Get<int64_t>("batch_axis"));
  }
  if (node.op == "ScatterElements") return AsScatterND(b, node);
  // It can't give a scalar.
  if (node.op == "GatherND" && node.input(1)->has_rank() && node.input(1)->rank() == 1)
    return b.Squeeze(b.Op("GatherND", {x, b.Unsqueeze(node.input(1), {0})}), {0});
  return nullptr;
}

}  // namespace

Values RewriteForOpenCv(Builder& b, Node& node) {
  if (!IsOneOf(node.op, {"GRU", "LSTM", "RNN"})) return OneOrNone(ForOneResultInOpenCv(b, node));
  // An LSTM ignores its lengths, and the others a length of 0.
  Values results = RecurrentWithoutLengths(b, node);
  if (results.empty()) DropDefaultActivations(node);
  return results;
}

}  // namespace tf2onnx
