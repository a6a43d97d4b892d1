#include "handlers/onnx/fused/operands.h"

#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {

Value* PlainOp(const NodeContext& node, std::string_view op, const Values& inputs,
               Attributes attributes) {
  return node.LowerAs(Dialect::kOnnx, op, inputs, std::move(attributes))[0];
}

void RefuseInput(const NodeContext& node, int64_t index, std::string_view name) {
  if (node.optional_input(index) != nullptr)
    FailUnsupported("its input ", name, " is not supported");
}

Value* InputShaped(const NodeContext& node, int64_t index, const Dims& dims) {
  Value* x = node.optional_input(index);
  if (x == nullptr) return nullptr;
  if (!Compatible(x->type.shape, dims))
    FailInvalid("its input ", index, " is ", ToString(x->type), ", not ", ToString(Shape(dims)));
  return x->has_rank() ? x : node.builder().Refine(x, Dims(dims.size()));
}

Value* WithLastAxisBias(Builder& b, Value* x, Value* bias) {
  if (bias == nullptr) return x;
  if (x->rank() == 0 || !Compatible(bias->type.shape, Dims{x->dim(-1)}))
    FailInvalid("its bias ", ToString(bias->type), " does not fit ", ToString(x->type));
  return b.Add(x, b.Cast(bias, x->dtype()));
}

Value* WithChannelsFirst(Builder& b, Value* x, bool are_last,
                         const std::function<Value*(Value*)>& compute) {
  if (!are_last) return compute(x);
  if (x->rank() < 3) FailInvalid("it needs a batch, channels and a further axis");
  return b.Transpose(compute(b.Transpose(x, ToChannelsFirst(x->rank()))),
                     ToChannelsLast(x->rank()));
}

Value* RealNumbers(const NodeContext& node, Value* levels, Value* scale, Value* zero,
                   int64_t axis) {
  Builder& b = node.builder();
  const auto plain = [&](Value* x) {
    return ElementCount(x->dims()).Is(1) ? b.Reshape(x, Ints{}) : x;
  };
  scale = plain(b.Cast(scale, DType::kFloat32));
  zero = zero != nullptr ? plain(zero) : b.Scalar(levels->dtype(), 0);
  if (scale->rank() > 1 || zero->rank() > 1) {
    const auto broadcasting = [&](Value* x) {
      if (x->rank() > levels->rank()) FailInvalid("a scale or zero point has too many axes");
      return x->rank() == 1 ? Along(b, x, NormalizeAxis(axis, levels->rank()), levels->rank()) : x;
    };
    return b.Refine(Dequantize(b, levels, broadcasting(scale), broadcasting(zero)), levels->dims());
  }
  if (scale->rank() < zero->rank()) scale = b.Expand(scale, b.ShapeOf(zero));
  if (zero->rank() < scale->rank()) zero = b.Expand(zero, b.ShapeOf(scale));
  return node.LowerAs(Dialect::kOnnx, "DequantizeLinear", {levels, scale, zero}, {{"axis", axis}},
                      {DType::kFloat32})[0];
}

}  // namespace tf2onnx
