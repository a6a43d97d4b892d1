// Convolutions and matrix products, with their weights in each target's order.
#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/spelling/spelling.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/windows.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

Value* BiasOrZeros(Builder& b, Value* bias, const Type& result) {
  if (bias != nullptr) return bias;
  const Tensor zero = Tensor::FromInts(result.dtype, {}, {0});
  return b.Constant(Tensor::Splat(zero, {result.shape->back().value()}));
}

class Convolution {
 public:
  explicit Convolution(const Spelling& s)
      : s_(s),
        b_(s.b),
        window_(s.node.attributes, s.node.attributes.Get<Ints>("kernel_shape"), s.input(0)->rank()),
        groups_(s.node.attributes.GetOr<int64_t>("group", 1)),
        is_same_(window_.PadsAsSame(s.input(0))) {}

  Value* Build() const {
    return InChannelsLast(b_, s_.input(0), s_.type(), [&](Value* image, const Type& type) {
      if (!is_same_) image = PaddedImage(b_, image, window_.PadsFor(b_, s_.input(0)));
      Value* bias = s_.node.optional_input(2);
      Value* filter = window_.size() == 1 ? b_.Unsqueeze(s_.input(1), {2}) : s_.input(1);
      if (window_.size() == 3) return WithBias(InVolume(image, filter, type), bias);
      if (s_.is_tflite()) return InTflite(image, filter, BiasOrZeros(b_, bias, type), type);
      return WithBias(InTensorFlow(image, b_.Transpose(filter, {2, 3, 1, 0}), type), bias);
    });
  }

 private:
  Attributes Settings(const Ints& dilations) const {
    return {{"strides", ForImage(window_.strides)},
            {"dilations", ForImage(dilations)},
            {"padding", std::string(is_same_ ? "SAME" : "VALID")}};
  }

  bool IsDepthwise() const { return groups_ > 1 && s_.input(1)->dim(1).Is(1); }

  Value* WithBias(Value* y, Value* bias) const {
    if (bias == nullptr) return y;
    // TensorFlow fuses a BiasAdd into a kernel that rejects groups.
    const bool has_groups = groups_ > 1 && EmittedAs(y, "Conv2D") != nullptr;
    return s_.is_tflite() || has_groups ? b_.Add(y, bias) : Emit(b_, "BiasAdd", {y, bias}, y->type);
  }

  Value* InTflite(Value* image, Value* filter, Value* bias, const Type& type) const {
    Attributes settings = Settings(window_.dilations);
    if (!IsDepthwise())
      return Emit(b_, "Conv2D", {image, b_.Transpose(filter, {0, 2, 3, 1}), bias}, type, settings);
    settings.Set("multiplier", filter->dim(0).value() / groups_);
    return Emit(b_, "DepthwiseConv2dNative", {image, b_.Transpose(filter, {1, 2, 3, 0}), bias},
                type, settings);
  }

  // TensorFlow's depthwise kernel ignores dilations, and wants equal strides.
  Value* InTensorFlow(Value* image, Value* filter, const Type& type) const {
    const Attributes settings = Settings(window_.dilations);
    const Ints strides = ForImage(window_.strides);
    if (!IsDepthwise() || window_.IsDilated() || strides[1] != strides[2])
      return Emit(b_, "Conv2D", {image, filter}, type, settings);
    filter = b_.Reshape(filter, Ints{filter->dim(0).value(), filter->dim(1).value(), groups_, -1});
    return Emit(b_, "DepthwiseConv2dNative", {image, filter}, type, settings);
  }

  // Neither target has groups in three dimensions, and TensorFlow has no dilations there.
  Value* InVolume(Value* image, Value* filter, Type type) const {
    constexpr int64_t kMostGroups = 1024;
    if (groups_ > kMostGroups)
      FailUnsupported("it has more than ", kMostGroups, " groups in three dimensions");
    filter = b_.Transpose(filter, {2, 3, 4, 1, 0});
    for (const int64_t axis : {0, 1, 2}) filter = Spread(b_, filter, axis, window_.dilations[axis]);
    const int64_t inputs = filter->dim(3).value();
    const int64_t outputs = filter->dim(4).value() / groups_;
    type.shape->back() = outputs;
    Values parts;
    for (int64_t i = 0; i < groups_; ++i) {
      const Values operands = {b_.Slice(image, 4, i * inputs, (i + 1) * inputs),
                               b_.Slice(filter, 4, i * outputs, (i + 1) * outputs)};
      parts.push_back(Emit(b_, "Conv3D", operands, type, Settings({1, 1, 1})));
    }
    return b_.Concat(parts, 4);
  }

  const Spelling& s_;
  Builder& b_;
  SlidingWindow window_;
  int64_t groups_;
  bool is_same_;
};

// Also for the Gemm that the optimizer makes of a MatMul and a bias.
Value* MatMul(const Spelling& s) {
  Value* left = s.input(0);
  Value* right = s.input(1);
  Value* bias = s.node.optional_input(2);
  const bool is_dense =
      right->rank() == 2 && right->constant() != nullptr && right->constant()->size() > 0;
  if (s.is_tflite() && is_dense)
    return s.As("FullyConnected",
                {left, s.b.Transpose(right, {1, 0}), BiasOrZeros(s.b, bias, s.type())});
  const bool is_plain = !s.is_tflite() && left->rank() == 2 && right->rank() == 2;
  Value* y = s.As(is_plain ? "MatMul" : "BatchMatMulV2", {left, right});
  return bias != nullptr ? s.b.Add(y, bias) : y;
}

// TensorFlow fuses a product with a BiasAdd, and with the activation after it.
Value* Add(const Spelling& s) {
  const auto operands = s.is_tflite() ? std::nullopt : MatchConstantOperand(s.node);
  const bool is_bias = operands && EmittedAs(operands->variable, "MatMul") != nullptr &&
                       SameDims(operands->constant->dims(), {operands->variable->dim(1)});
  return is_bias ? s.As("BiasAdd", {operands->variable, operands->constant})
                 : s.As("AddV2", s.node.inputs());
}

Value* ConvTranspose(const Spelling& s) { return SpellConvTranspose(s, s.input(1)); }

// The layer that makes `value` for one user, if it has no activation yet.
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

void AddProductRules(SpellingRules& rules) {
  rules.insert(
      {{"Add", Add}, {"Gemm", MatMul}, {"ImageConvTranspose", ConvTranspose}, {"MatMul", MatMul}});
}

bool MakeConvolutionsChannelsLast(Graph& graph, Runtime target) {
  return RewriteNodes(graph, [target](Builder& b, Node& node) {
    if (target == Runtime::kLiteRt && node.op == "ImageConvTranspose")
      return Values{
          SpellConvTranspose({b, node, target}, b.Transpose(node.input(1), {2, 0, 1, 3}))};
    return OneOrNone(node.op == "Conv" ? Convolution({b, node, target}).Build() : nullptr);
  });
}

bool FuseIntoTfliteLayers(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) {
    Value* fused = WithBias(b, node);
    return OneOrNone(fused != nullptr ? fused : WithActivation(b, node));
  });
}

}  // namespace tf2onnx
