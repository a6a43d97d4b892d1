#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/simplify.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/algebra/fusion.h"
#include "optimizer/algebra/per_channel.h"
#include "optimizer/fusion/passes.h"

namespace tf2onnx {
namespace {

// A node that is linear in its weights (input 1) and its optional bias (input 2).
struct Layer {
  const Node* node;
  // The Transpose of its result, or null.
  const Node* transpose;
  // The axis of the output channels, after that Transpose.
  int64_t channel_axis;
};

std::optional<Layer> MatchLayer(const Value* value) {
  const Node* transpose = MadeOnlyForOneUserBy(value, "Transpose");
  if (transpose != nullptr) value = transpose->input(0);
  const Node* node = value->producer();
  if (node == nullptr || value->uses().size() != 1 || !value->has_rank() || value->rank() < 2 ||
      !IsOneOf(node->op, {"Conv", "ConvTranspose", "Gemm", "MatMul"})) {
    return std::nullopt;
  }
  const Value* weights = node->input(1);
  if (node->op == "MatMul" && !(weights->has_rank() && weights->rank() == 2)) return std::nullopt;
  int64_t axis = node->op == "MatMul" ? value->rank() - 1 : 1;
  if (transpose != nullptr) axis = Inverse(transpose->attributes.Get<Ints>("perm"))[axis];
  return Layer{node, transpose, axis};
}

bool HasVariableBias(const Layer& layer) {
  const Value* bias = layer.node->optional_input(2);
  return bias != nullptr && bias->constant() == nullptr;
}

Value* Rebuild(Builder& b, const Layer& layer, Value* weights, Value* bias) {
  const Node& node = *layer.node;
  b.SetOrigin(node.name);
  const std::string op = node.op == "MatMul" && bias != nullptr ? "Gemm" : node.op;
  Value* y = b.Op(op, {node.input(0), weights, bias}, node.attributes);
  b.Refine(y, node.output()->type.shape);
  return layer.transpose ? b.Transpose(y, layer.transpose->attributes.Get<Ints>("perm")) : y;
}

Value* WithShift(Builder& b, const Layer& layer, Value* shift) {
  const Node& node = *layer.node;
  // Only Gemm has a bias, and it takes only matrices.
  if (node.op == "MatMul" && node.output()->rank() != 2) return nullptr;
  Value* bias = node.optional_input(2);
  return Rebuild(b, layer, node.input(1), bias != nullptr ? b.Add(bias, shift) : shift);
}

// Narrow weights times `factors`, or null. Runtimes want positive scales, so for a negative factor
// the levels are mirrored at the zero point.
Value* Rescaled(Builder& b, const Node& weights, Value* factors) {
  const std::vector<double> numbers = factors->constant()->ToDoubles();
  if (numbers.empty() || std::ranges::count(numbers, 0) > 0) return nullptr;
  Value* levels = weights.input(0);
  if (std::ranges::min(numbers) < 0) {
    Value* zero = b.Cast(weights.input(2), DType::kFloat32);
    Value* signs = b.Div(factors, b.Op("Abs", {factors}));
    Value* mirrored = b.Add(b.Mul(b.Sub(b.Cast(levels, DType::kFloat32), zero), signs), zero);
    const auto extreme = [&](const char* op) {
      return ConstantScalar(b.Reduce(op, mirrored, Iota(0, mirrored->rank()), false));
    };
    const auto [lowest, highest] = LevelsOf(levels->dtype());
    if (!(extreme("ReduceMin") >= lowest && extreme("ReduceMax") <= highest)) return nullptr;
    levels = b.Cast(mirrored, levels->dtype());
  }
  Value* scale = b.Mul(weights.input(1), b.Op("Abs", {factors}));
  return b.Op("Dequantize", {levels, scale, weights.input(2)}, weights.attributes);
}

Value* WithScale(Builder& b, const Layer& layer, Value* scale, WhyNot& why_not) {
  const Node& node = *layer.node;
  Value* weights = node.input(1);
  const auto is_finite = [](double factor) { return std::isfinite(factor); };
  const Node* narrow = NarrowWeights(weights);
  if (!IsWeights(weights)) return why_not("the weights are not constant");
  if (narrow != nullptr && (IsFloat(narrow->input(0)->dtype()) ||
                            !std::ranges::all_of(narrow->inputs(), &Value::constant)))
    return why_not("the weights have no scale for each channel");
  if (SizeOf(weights->dtype()) < 4) return why_not("16-bit weights could overflow or lose digits");
  if (!std::ranges::all_of(scale->constant()->ToDoubles(), is_finite))
    return why_not("a factor is not finite");
  if (node.op == "ConvTranspose" && node.attributes.Has("group"))
    return why_not("the ConvTranspose has groups");
  const int64_t axes_after_outputs = weights->rank() - (node.op == "Conv" ? 1 : 2);
  Value* factors = b.Unsqueeze(scale, Iota(1, 1 + axes_after_outputs));
  Value* scaled = narrow != nullptr ? Rescaled(b, *narrow, factors) : b.Mul(weights, factors);
  if (scaled == nullptr) return why_not("a factor is 0, or negative for weights without a sign");
  Value* bias = node.optional_input(2);
  return Rebuild(b, layer, scaled, bias != nullptr ? b.Mul(bias, scale) : nullptr);
}

// layer op constant, where `x` is the layer's result and `step` is the node with that op.
Value* InLayer(Builder& b, const Value* x, const Node& step, Value* constant, WhyNot& why_not) {
  const std::optional<Layer> layer = MatchLayer(x);
  if (!layer) return nullptr;
  if (HasVariableBias(*layer)) return why_not("the bias is not constant");
  if (NeedsExactQuotient(step))
    return why_not("the quotient is rounded or compared, so it must be exact");
  Value* vector = AsPerChannel(b, constant, x, layer->channel_axis);
  if (vector == nullptr)
    return why_not("the constant is not one number for each of a fixed count of channels");
  if (step.op == "Add") return WithShift(b, *layer, vector);
  if (step.op == "Sub") return WithShift(b, *layer, b.Op("Neg", {vector}));
  return WithScale(b, *layer, step.op == "Mul" ? vector : b.Op("Reciprocal", {vector}), why_not);
}

// (layer + bias) op constant. The bias is a node of its own after a MatMul of a rank above 2. The
// layer's result may be reshaped first, as it is to split it into attention heads.
Value* ThroughBias(Builder& b, const Value* x, const Node& step, Value* constant, WhyNot& why_not) {
  const Node* add = MadeOnlyForOneUserBy(x, "Add");
  const std::optional<ConstantOperand> biased = add ? MatchConstantOperand(*add) : std::nullopt;
  if (!biased) return nullptr;
  const Node* reshape = MadeOnlyForOneUserBy(biased->variable, "Reshape");
  const Value* product = reshape != nullptr ? reshape->input(0) : biased->variable;
  const std::optional<Layer> layer = MatchLayer(product);
  if (!layer) return nullptr;

  if (HasVariableBias(*layer)) return why_not("the bias is not constant");
  if (SizeOf(x->dtype()) < 4) return why_not("a 16-bit bias could overflow or lose digits");
  if (reshape != nullptr && constant->rank() > 0)
    return why_not("only a scalar can be folded through a Reshape");
  Value* bias = b.Binary(step.op, biased->constant, constant);
  if (bias->constant() == nullptr) return why_not("the bias is too large to fold");

  if (step.op == "Add" || step.op == "Sub") return b.Add(biased->variable, bias);
  Value* scaled = InLayer(b, product, step, constant, why_not);
  if (scaled == nullptr) return nullptr;
  if (reshape != nullptr) {
    const Type& type = reshape->output()->type;
    scaled = b.Raw("Reshape", {scaled, reshape->input(1)}, reshape->attributes, {type})->output();
  }
  b.SetOrigin(add->name);
  return b.Add(scaled, bias);
}

// Unsqueeze(layer) op constant. TensorFlow runs a 1-D convolution as a 2-D one, and may add the
// bias before it drops the extra axis.
Value* ThroughAddedAxis(Builder& b, const Value* x, const Node& step, Value* constant,
                        WhyNot& why_not) {
  const Node* added = MadeOnlyForOneUserBy(x, "Unsqueeze");
  const std::optional<Ints> axes = added ? ConstantInts(added->input(1)) : std::nullopt;
  if (!axes || !x->has_rank() || constant->rank() > 1) return nullptr;
  const Ints places = NormalizeAxes(*axes, x->rank());
  if (Contains(places, x->rank() - 1)) return nullptr;
  Value* folded = InLayer(b, added->input(0), step, constant, why_not);
  return folded != nullptr ? b.Unsqueeze(folded, places) : nullptr;
}

Value* FoldInto(Builder& b, const Node& node, WhyNot& why_not) {
  // Cancels the Unsqueeze that ThroughAddedAxis() leaves.
  if (node.op == "Squeeze") return Simplify(b, node);
  if (!IsOneOf(node.op, {"Add", "Sub", "Mul", "Div"}) || !IsFloat(node.output()->dtype()))
    return nullptr;
  const std::optional<ConstantOperand> operands = MatchConstantOperand(node);
  if (!operands || (operands->constant_is_first && IsOneOf(node.op, {"Sub", "Div"})))
    return nullptr;
  for (const auto rule : {InLayer, ThroughBias, ThroughAddedAxis}) {
    if (Value* folded = rule(b, operands->variable, node, operands->constant, why_not))
      return folded;
  }
  return nullptr;
}

// The constant factors and divisors that follow a layer, as far as they could be folded into it.
using Scalings = std::vector<std::pair<std::string_view, const Value*>>;

// Adds their nodes to `steps`.
Scalings ScalingsAfter(const Node& layer, std::vector<const Node*>& steps) {
  constexpr int kLongestChain = 16;
  Scalings scalings;
  const Value* x = layer.output();
  for (int i = 0; i < kLongestChain && x->uses().size() == 1; ++i) {
    const Node& next = *x->uses()[0].node;
    const bool scales = IsOneOf(next.op, {"Mul", "Div"});
    if (!IsReshaping(next.op) && next.op != "Transpose") {
      const auto operands =
          scales || IsOneOf(next.op, {"Add", "Sub"}) ? MatchConstantOperand(next) : std::nullopt;
      if (!operands) break;
      if (scales) {
        scalings.emplace_back(next.op, operands->constant);
        steps.push_back(&next);
      }
    }
    x = next.output();
  }
  return scalings;
}

// The nodes whose fold would give a shared weight a second copy, as its users scale it differently.
NodeSet ScalingsOfSharedWeights(const Graph& graph) {
  NodeSet kept;
  for (const Node& node : graph.nodes()) {
    if (node.output_count() != 1 || !IsWeights(node.output()) || node.output()->uses().size() < 2 ||
        (node.op == "Constant" && node.output()->constant()->is_small()))
      continue;
    std::vector<const Node*> steps;
    std::optional<Scalings> first;
    bool differ = false;
    for (const Use& use : node.output()->uses()) {
      const bool is_layer =
          use.index == 1 && IsOneOf(use.node->op, {"Conv", "ConvTranspose", "Gemm", "MatMul"});
      const Scalings scalings = is_layer ? ScalingsAfter(*use.node, steps) : Scalings();
      if (!first) first = scalings;
      differ = differ || scalings != *first;
    }
    if (differ) kept.insert(steps.begin(), steps.end());
  }
  return kept;
}

}  // namespace

bool FoldAffineIntoWeights(Graph& graph, const Log& log) {
  NodeSet kept = ScalingsOfSharedWeights(graph);
  return FuseNodes(graph, "fold-affine", log, [&](Builder& b, const Node& node, WhyNot& why_not) {
    if (kept.erase(&node) == 0) return FoldInto(b, node, why_not);
    return static_cast<Value*>(
        why_not("the weights are shared, and not all users scale them alike"));
  });
}

}  // namespace tf2onnx
