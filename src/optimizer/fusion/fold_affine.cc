#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/simplify.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/algebra/per_channel.h"
#include "optimizer/fusion/passes.h"

namespace tf2onnx {
namespace {

// A node that is linear in its weights (input 1) and its optional bias (input 2).
struct Layer {
  const Node* node;
  // The Transpose between it and the user, if there is one.
  const Node* transpose;
  // Where its output channels are, as the user sees them.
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
  const Value* bias = node->optional_input(2);
  if (bias != nullptr && bias->constant() == nullptr) return std::nullopt;
  int64_t axis = node->op == "MatMul" ? value->rank() - 1 : 1;
  if (transpose != nullptr) axis = Inverse(transpose->attributes.Get<Ints>("perm"))[axis];
  return Layer{node, transpose, axis};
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
  if (node.op == "MatMul" && node.output()->rank() != 2) return nullptr;
  Value* bias = node.optional_input(2);
  return Rebuild(b, layer, node.input(1), bias != nullptr ? b.Add(bias, shift) : shift);
}

Value* WithScale(Builder& b, const Layer& layer, Value* scale) {
  const Node& node = *layer.node;
  Value* weights = node.input(1);
  const auto is_finite = [](double factor) { return std::isfinite(factor); };
  // Scaled float16 weights could overflow or lose their digits.
  if (weights->constant() == nullptr || SizeOf(weights->dtype()) < 4 ||
      !std::ranges::all_of(scale->constant()->ToDoubles(), is_finite) ||
      (node.op == "ConvTranspose" && node.attributes.Has("group"))) {
    return nullptr;
  }
  const int64_t axes_after_outputs = weights->rank() - (node.op == "Conv" ? 1 : 2);
  Value* scaled = b.Mul(weights, b.Unsqueeze(scale, Iota(1, 1 + axes_after_outputs)));
  Value* bias = node.optional_input(2);
  return Rebuild(b, layer, scaled, bias != nullptr ? b.Mul(bias, scale) : nullptr);
}

// `x op constant`, computed by the layer that makes x.
Value* InLayer(Builder& b, const Value* x, const std::string& op, Value* constant) {
  const std::optional<Layer> layer = MatchLayer(x);
  Value* vector = layer ? AsPerChannel(b, constant, x, layer->channel_axis) : nullptr;
  if (!layer || vector == nullptr) return nullptr;
  if (op == "Add") return WithShift(b, *layer, vector);
  if (op == "Sub") return WithShift(b, *layer, b.Op("Neg", {vector}));
  return WithScale(b, *layer, op == "Mul" ? vector : b.Op("Reciprocal", {vector}));
}

// The same where the bias is a node of its own, as it is after a MatMul of a higher rank than 2.
// A number also passes the Reshape that splits such a product into attention heads.
Value* ThroughBias(Builder& b, const Value* x, const std::string& op, Value* constant) {
  const Node* add = MadeOnlyForOneUserBy(x, "Add");
  const std::optional<ConstantOperand> biased = add ? MatchConstantOperand(*add) : std::nullopt;
  if (!biased || SizeOf(x->dtype()) < 4) return nullptr;
  const Node* reshape = MadeOnlyForOneUserBy(biased->variable, "Reshape");
  const Value* product = reshape != nullptr ? reshape->input(0) : biased->variable;
  if (!MatchLayer(product) || (reshape != nullptr && constant->rank() > 0)) return nullptr;
  Value* bias = b.Binary(op, biased->constant, constant);
  if (bias->constant() == nullptr) return nullptr;
  if (op == "Add" || op == "Sub") return b.Add(biased->variable, bias);
  Value* scaled = InLayer(b, product, op, constant);
  if (scaled == nullptr) return nullptr;
  if (reshape != nullptr) {
    const Type& type = reshape->output()->type;
    scaled = b.Raw("Reshape", {scaled, reshape->input(1)}, reshape->attributes, {type})->output();
  }
  b.SetOrigin(add->name);
  return b.Add(scaled, bias);
}

// The same where a layer on sequences adds its bias while they still have the rank of images.
Value* ThroughAddedAxis(Builder& b, const Value* x, const std::string& op, Value* constant) {
  const Node* added = MadeOnlyForOneUserBy(x, "Unsqueeze");
  const std::optional<Ints> axes = added ? ConstantInts(added->input(1)) : std::nullopt;
  if (!axes || !x->has_rank() || constant->rank() > 1) return nullptr;
  const Ints places = NormalizeAxes(*axes, x->rank());
  if (Contains(places, x->rank() - 1)) return nullptr;
  Value* folded = InLayer(b, added->input(0), op, constant);
  return folded != nullptr ? b.Unsqueeze(folded, places) : nullptr;
}

Value* FoldInto(Builder& b, const Node& node) {
  if (node.op == "Squeeze") return Simplify(b, node);
  if (!IsOneOf(node.op, {"Add", "Sub", "Mul", "Div"}) || !IsFloat(node.output()->dtype()) ||
      NeedsExactQuotient(node)) {
    return nullptr;
  }
  const std::optional<ConstantOperand> operands = MatchConstantOperand(node);
  if (!operands || (operands->constant_is_first && IsOneOf(node.op, {"Sub", "Div"})))
    return nullptr;
  for (const auto rule : {InLayer, ThroughBias, ThroughAddedAxis}) {
    if (Value* folded = rule(b, operands->variable, node.op, operands->constant)) return folded;
  }
  return nullptr;
}

}  // namespace

bool FoldAffineIntoWeights(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) { return OneOrNone(FoldInto(b, node)); });
}

}  // namespace tf2onnx
