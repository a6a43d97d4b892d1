#include "handlers/tflite/operands.h"

#include "base/limits.h"
#include "handlers/tflite/quantized_operands.h"
#include "ir/element.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/quantization.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {

Value* FloatInput(const NodeContext& node, int64_t index) {
  Value* x = node.input(index);
  if (!IsFloat(x->dtype()) || IsComplex(node.source().input(index)->dtype()))
    FailInvalid("its input ", index, " must be a float, or have a scale");
  return x;
}

Value* FloatInput(const NodeContext& node, int64_t index, const Dims& dims) {
  Value* x = FloatInput(node, index);
  if (x->dtype() != DType::kFloat32) FailUnsupported("it takes only float32 and quantized tensors");
  return node.builder().Refine(x, dims);
}

Value* IndexInput(const NodeContext& node, int64_t index) {
  Value* x = node.input(index);
  if (!IsSigned(x->dtype())) FailInvalid("its input ", index, " must be an integer");
  return node.builder().Int64(x);
}

int64_t CountOption(const NodeContext& node, std::string_view name) {
  const int64_t count = node.attr<int64_t>(name);
  if (count < 1 || count > kLongestIndexList) FailInvalid("its ", name, " can't be ", count);
  return count;
}

double NumberOption(const NodeContext& node, std::string_view name,
                    std::optional<double> fallback) {
  const Attributes& options = node.source().attributes;
  if (fallback && !options.Has(name)) return *fallback;
  if (const auto* integer = options.GetIf<int64_t>(name)) return static_cast<double>(*integer);
  if (const auto* flag = options.GetIf<bool>(name)) return *flag ? 1 : 0;
  return options.Get<float>(name);
}

Ints StructOptions(const NodeContext& node, int64_t count) {
  const auto& bytes = node.attr<std::string>(kRawOptions);
  if (bytes.size() < count * sizeof(int32_t)) FailInvalid("its options are cut short");
  Ints fields(count);
  for (int64_t i = 0; i < count; ++i) fields[i] = Load<int32_t>(bytes.data(), i);
  return fields;
}

Attributes WindowAttributes(const NodeContext& node, std::string_view axes) {
  Ints strides(axes.size() + 2, 1);
  Ints dilations = strides;
  for (size_t i = 0; i < axes.size(); ++i) {
    strides[i + 1] = node.attr<int64_t>(absl::StrCat("stride_", axes.substr(i, 1)));
    dilations[i + 1] =
        node.attr_or<int64_t>(absl::StrCat("dilation_", axes.substr(i, 1), "_factor"), 1);
  }
  return {{"padding", node.attr<std::string>("padding")},
          {"strides", strides},
          {"dilations", dilations}};
}

std::string ActivationOf(const NodeContext& node) {
  return node.attr_or<std::string>("fused_activation_function", "NONE");
}

Value* WithActivation(Builder& b, Value* x, std::string_view activation) {
  if (activation == "NONE") return x;
  if (activation == "RELU") return IsFloat(x->dtype()) ? b.Op("Relu", {x}) : b.Max(x, 0);
  if (activation == "RELU6") return b.Clip(x, 0, 6);
  if (activation == "RELU_N1_TO_1") return b.Clip(x, -1, 1);
  if (activation == "TANH") return b.Op("Tanh", {x});
  if (activation == "SIGN_BIT") return b.Cast(HasSignBit(b, x), x->dtype());
  FailUnsupported("the activation ", activation, " is not supported");
}

Value* Activated(const NodeContext& node, Value* x) {
  const std::string activation = ActivationOf(node);
  if (activation == "TANH" || activation == "SIGN_BIT")
    FailUnsupported("LiteRT's kernels disagree on whether to apply its ", activation);
  if (activation != "NONE" && !IsFloat(x->dtype()) && !IsInteger(x->dtype()))
    FailInvalid("it can't activate ", NameOf(x->dtype()));
  return WithActivation(node.builder(), x, activation);
}

Value* MarkedIfHybrid(const NodeContext& node, Value* weights) {
  const bool is_hybrid =
      QuantizationOfInput(node, 0) == nullptr && QuantizationOfInput(node, 1) != nullptr;
  if (is_hybrid && NarrowWeights(weights) != nullptr)
    weights->producer()->attributes.Set(kMeetsRoundedData, true);
  return weights;
}

// An integer bias counts steps of the data's scale times the weights', whatever its own tensor
// says.
Value* BiasOf(const NodeContext& node, int64_t index, int64_t data_index) {
  Builder& b = node.builder();
  Value* bias = node.optional_input(index);
  if (bias == nullptr) return nullptr;
  const Quantization* data = QuantizationOfInput(node, data_index);
  const Quantization* weights = QuantizationOfInput(node, 1);
  if (!IsInteger(bias->dtype()) || data == nullptr || weights == nullptr)
    return AsVector(b, RealInput(node, index));
  Value* steps =
      b.Mul(AsVector(b, b.Constant(data->scale)), AsVector(b, b.Constant(weights->scale)));
  return b.Mul(b.Cast(AsVector(b, bias), DType::kFloat32), steps);
}

Value* Finished(const NodeContext& node, Value* y, Value* bias) {
  Builder& b = node.builder();
  return Activated(node, bias != nullptr ? b.Add(y, b.Refine(bias, Dims{y->dim(-1)})) : y);
}

}  // namespace tf2onnx
