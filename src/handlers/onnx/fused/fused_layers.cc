// Layers with their bias and activation, and ops that ONNX later adopted.
#include <algorithm>

#include "handlers/onnx/fused/operands.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

Value* BiasedGelu(NodeContext& node) {
  const bool is_fast = node.op().ends_with("FastGelu");
  return PlainOp(node, "Gelu",
                 {WithLastAxisBias(node.builder(), node.input(0), node.optional_input(1))},
                 {{"approximate", std::string(is_fast ? "tanh" : "none")}});
}

Value* GemmFastGelu(NodeContext& node) {
  Value* product = PlainOp(node, "MatMul", {node.input(0), node.input(1)});
  NodeContext rest = node.With({product, node.optional_input(2)}, node.builder());
  return BiasedGelu(rest);
}

Value* QuickGelu(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  return b.Mul(x, PlainOp(node, "Sigmoid", {b.Mul(x, node.attr_or("alpha", 1.702F))}));
}

Value* BiasSplitGelu(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = WithLastAxisBias(b, node.input_of_rank(0, 3), node.input(1));
  const int64_t width = LengthOf(node.input(1));
  if (width % 2 != 0) FailInvalid("it can't halve ", width, " channels");
  return b.Mul(b.Slice(x, 2, 0, width / 2),
               PlainOp(node, "Gelu", {b.Slice(x, 2, width / 2, width)}));
}

Value* BiasAdd(NodeContext& node) {
  Builder& b = node.builder();
  return b.Add(WithLastAxisBias(b, node.input(0), node.input(1)),
               InputShaped(node, 2, node.input(0)->dims()));
}

// The axes from `axis` on count as one. Each row of the bias serves a run of the data's rows, or
// the rows of the bias repeat.
Value* BiasSoftmax(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t axis = NormalizeAxis(node.attr_or<int64_t>("axis", 1), x->rank());
  Value* width = SizeBetween(b, x, axis, x->rank());
  Value* rest = b.Vector({-1});
  Value* bias = b.Reshape(node.input(1), b.Concat({rest, width}));
  Value* rows = b.Sizes(bias, {0});
  const bool serves_runs = node.attr<int64_t>("is_inner_broadcast") != 0;
  Value* sum = serves_runs
                   ? b.Add(b.Reshape(x, b.Concat({rows, rest, width})), b.Unsqueeze(bias, {1}))
                   : b.Add(b.Reshape(x, b.Concat({rest, rows, width})), bias);
  return b.Reshape(PlainOp(node, "Softmax", {sum}), b.ShapeOf(x));
}

// `parameters` are the activation's attributes, under their names in ONNX's op.
Value* WithNamedActivation(const NodeContext& node, Value* x, const Attributes& parameters) {
  const auto name = node.attr_or<std::string>("activation", "");
  if (name.empty()) return x;
  if (!IsOneOf(name, {"Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Selu", "Sigmoid",
                      "Softplus", "Softsign", "Tanh", "ThresholdedRelu"}))
    FailUnsupported("its activation ", name, " is not supported");
  return PlainOp(node, name, {x}, parameters);
}

Value* FusedConv(NodeContext& node) {
  Builder& b = node.builder();
  Value* y = PlainOp(node, "Conv", {node.input(0), node.input(1), node.optional_input(2)},
                     node.source().attributes);
  if (Value* addend = InputShaped(node, 3, y->dims())) y = b.Add(y, addend);
  const auto name = node.attr_or<std::string>("activation", "");
  const auto numbers = node.attr_or("activation_params", std::vector<float>());
  const int64_t count = IsOneOf(name, {"Clip", "HardSigmoid"}) ? 2 : name == "LeakyRelu" ? 1 : 0;
  if (count == 0 && !IsOneOf(name, {"", "HardSwish", "Relu", "Sigmoid", "Tanh"}))
    FailUnsupported("its activation ", name, " is not supported");
  if (std::ssize(numbers) < count) FailInvalid("its activation ", name, " lacks a parameter");
  if (name == "Clip")
    return PlainOp(node, name,
                   {y, b.Scalar(y->dtype(), numbers[0]), b.Scalar(y->dtype(), numbers[1])});
  Attributes parameters;
  if (count > 0) parameters.Set("alpha", numbers[0]);
  if (count > 1) parameters.Set("beta", numbers[1]);
  return WithNamedActivation(node, y, parameters);
}

Value* FusedGemm(NodeContext& node) {
  constexpr std::string_view kPrefix = "activation_";
  Attributes parameters;
  for (const auto& [name, value] : node.source().attributes) {
    if (name.starts_with(kPrefix)) parameters.Set(name.substr(kPrefix.size()), value);
  }
  return WithNamedActivation(node, PlainOp(node, "Gemm", node.inputs(), node.source().attributes),
                             parameters);
}

Value* FusedMatMul(NodeContext& node) {
  Builder& b = node.builder();
  const auto operand = [&](int64_t index, const char* swaps, const char* moves_batch) {
    Value* x = node.input(index);
    const int64_t rank = x->rank();
    if (node.flag(moves_batch) && rank < 3) FailInvalid("with ", moves_batch, " it needs 3 axes");
    if (rank < 2) return x;
    Ints order = Iota(0, rank);
    // The rows then come before the batch.
    if (node.flag(moves_batch)) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (node.flag(swaps)) std::swap(order[rank - 2], order[rank - 1]);
    return b.Transpose(x, order);
  };
  Value* y = PlainOp(node, "MatMul",
                     {operand(0, "transA", "transBatchA"), operand(1, "transB", "transBatchB")});
  return b.Mul(y, node.attr_or("alpha", 1.0F));
}

// The weights have their channels last too.
Value* NhwcConv(NodeContext& node) {
  Builder& b = node.builder();
  return WithChannelsFirst(b, node.input(0), /*are_last=*/true, [&](Value* x) {
    Value* weights = b.Transpose(node.input_of_rank(1, x->rank()), ToChannelsFirst(x->rank()));
    return PlainOp(node, "Conv", {x, weights, node.optional_input(2)}, node.source().attributes);
  });
}

Value* NhwcMaxPool(NodeContext& node) {
  return WithChannelsFirst(node.builder(), node.input(0), /*are_last=*/true, [&](Value* x) {
    return PlainOp(node, "MaxPool", {x}, node.source().attributes);
  });
}

Value* MicrosoftGridSample(NodeContext& node) {
  Attributes attributes = node.source().attributes;
  const auto mode = node.attr_or<std::string>("mode", "bilinear");
  attributes.Set("mode", mode.starts_with("bi") ? mode.substr(2) : mode);
  return PlainOp(node, "GridSample", {node.input_of_rank(0, 4), node.input(1)}, attributes);
}

Value* MicrosoftRange(NodeContext& node) {
  const DType dtype = node.input(0)->dtype();
  if (!IsFloat(dtype) && !IsSigned(dtype)) FailInvalid("it can't count in ", NameOf(dtype));
  Value* step =
      node.optional_input(2) != nullptr ? node.scalar_input(2) : node.builder().Scalar(dtype, 1);
  return PlainOp(node, "Range", {node.scalar_input(0), node.scalar_input(1), step});
}

Value* MicrosoftTrilu(NodeContext& node) {
  return PlainOp(node, "Trilu", node.inputs(), node.source().attributes);
}

}  // namespace

void RegisterOnnxFusedLayers(Registry& registry) {
  registry.Add({"com.microsoft.BiasGelu", "com.microsoft.FastGelu", "com.microsoft.Gelu"},
               BiasedGelu);
  registry.Add("com.microsoft.GemmFastGelu", GemmFastGelu);
  registry.Add("com.microsoft.QuickGelu", QuickGelu);
  registry.Add("com.microsoft.BiasSplitGelu", BiasSplitGelu);
  registry.Add("com.microsoft.BiasAdd", BiasAdd);
  registry.Add("com.microsoft.BiasSoftmax", BiasSoftmax);
  registry.Add("com.microsoft.FusedConv", FusedConv);
  registry.Add("com.microsoft.FusedGemm", FusedGemm);
  registry.Limit("com.microsoft.FusedGemm", "no ScaledTanh or ParametricSoftplus");
  registry.Add({"com.microsoft.FusedMatMul", "com.microsoft.TransposeMatMul"}, FusedMatMul);
  registry.Add("com.microsoft.NhwcConv", NhwcConv);
  registry.Add("com.microsoft.NhwcMaxPool", NhwcMaxPool);
  registry.Add("com.microsoft.GridSample", MicrosoftGridSample);
  registry.Add("com.microsoft.Range", MicrosoftRange);
  registry.Add("com.microsoft.Trilu", MicrosoftTrilu);
}

}  // namespace tf2onnx
