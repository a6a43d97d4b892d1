// Convolutions and dense layers, which in TFLite include their bias and activation.
#include "ir/match.h"
#include "legalize/spelling/convolution.h"
#include "legalize/spelling/rules.h"
#include "legalize/tflite/legalize.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

Value* BiasOrZeros(Builder& b, Value* bias, const Type& result) {
  if (bias != nullptr) return bias;
  const Tensor zero = Tensor::FromInts(result.dtype, {}, {0});
  return b.Constant(Tensor::Splat(zero, {result.shape->back().value()}));
}

Value* Convolution(const ImageConvolution& c) {
  Builder& b = c.b;
  if (c.window.size() == 3) return c.bias != nullptr ? b.Add(c.InVolume(), c.bias) : c.InVolume();
  Value* bias = BiasOrZeros(b, c.bias, c.type);
  Attributes settings = c.Settings();
  if (!c.IsDepthwise())
    return Emit(b, "Conv2D", {c.image, b.Transpose(c.filter, {0, 2, 3, 1}), bias}, c.type,
                settings);
  settings.Set("multiplier", c.filter->dim(0).value() / c.groups);
  return Emit(b, "DepthwiseConv2dNative", {c.image, b.Transpose(c.filter, {1, 2, 3, 0}), bias},
              c.type, settings);
}

Value* Conv(const Spelling& s) { return SpellConvolution(s, Convolution); }

Value* ConvTranspose(const Spelling& s) {
  return SpellConvTranspose(s, s.b.Transpose(s.input(1), {2, 0, 1, 3}));
}

Value* Dense(const Spelling& s) {
  Value* weights = s.input(1);
  if (weights->rank() != 2 || !IsWeights(weights) || ElementCount(weights->dims()).Is(0))
    return nullptr;
  return s.As("FullyConnected", {s.input(0), s.b.Transpose(weights, {1, 0}),
                                 BiasOrZeros(s.b, s.node.optional_input(2), s.type())});
}

// The producer of `value`, if it is one of `ops`, has one user, and has no activation yet.
const Node* OpenLayer(const Value* value, std::initializer_list<std::string_view> ops) {
  const Node* layer = value->producer();
  const bool is_open =
      layer != nullptr && value->uses().size() == 1 && value->dtype() == DType::kFloat32 &&
      IsOneOf(EmittedOp(*layer).value_or(""), ops) && !layer->attributes.Has("activation");
  return is_open ? layer : nullptr;
}

Value* WithActivation(Builder& b, const Node& node) {
  const std::string_view op = EmittedOp(node).value_or("");
  if (!IsOneOf(op, {"Relu", "Relu6", "ReluN1To1"})) return nullptr;
  const Node* layer =
      OpenLayer(node.input(0), {"AddV2", "AvgPool", "Conv2D", "Conv3D", "DepthwiseConv2dNative",
                                "FullyConnected", "MaxPool", "Mul", "RealDiv", "Sub"});
  if (layer == nullptr) return nullptr;
  Attributes attributes = layer->attributes;
  attributes.Set("activation", std::string(op));
  b.SetOrigin(layer->name);
  return Emit(b, *EmittedOp(*layer), layer->inputs(), node.output()->type, attributes);
}

Value* WithBias(Builder& b, const Node& node) {
  const auto operands = EmittedOp(node) == "AddV2" ? MatchConstantOperand(node) : std::nullopt;
  const Node* layer = operands ? OpenLayer(operands->variable, {"FullyConnected"}) : nullptr;
  if (layer == nullptr || !SameDims(operands->constant->dims(), layer->input(2)->dims()))
    return nullptr;
  Value* bias = b.Add(layer->input(2), operands->constant);
  if (bias->constant() == nullptr) return nullptr;
  b.SetOrigin(layer->name);
  return Emit(b, "FullyConnected", {layer->input(0), layer->input(1), bias}, node.output()->type);
}

}  // namespace

void AddTfliteLayerRules(SpellingTarget& target) {
  target.channels_last_rules = {{"Conv", Conv}, {"ImageConvTranspose", ConvTranspose}};
  target.rules.insert({{"Gemm", Dense}, {"MatMul", Dense}});
}

bool FuseIntoTfliteLayers(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) {
    Value* fused = WithBias(b, node);
    return OneOrNone(fused != nullptr ? fused : WithActivation(b, node));
  });
}

}  // namespace tf2onnx
