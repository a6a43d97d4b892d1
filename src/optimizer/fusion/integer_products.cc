#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/tensor_math.h"
#include "optimizer/algebra/bounds.h"
#include "optimizer/algebra/fusion.h"
#include "optimizer/fusion/passes.h"

namespace tf2onnx {
namespace {

// Both operands become uint8 with this zero point. On x86 without VNNI, ONNX Runtime's kernel for
// uint8 times int8 saturates, and the one for int8 times int8 is slower than float32.
constexpr int64_t kZeroPoint = 128;

// Returns nothing unless each weight is a whole number that fits int8. Only small weights have been
// widened by folding.
std::optional<Tensor> ShiftedToUInt8(const Tensor& weights) {
  if (weights.dtype() == DType::kInt8) return WithOtherSign(weights);
  if (!weights.is_small()) return std::nullopt;
  const Tensor narrowed = Converted(weights, DType::kInt8);
  if (narrowed.ToDoubles() != weights.ToDoubles()) return std::nullopt;
  return WithOtherSign(narrowed);
}

// Whether `x` is a Cast of int8 values, perhaps with other axes.
bool IsWidenedInt8(const Value* x, int steps_left = 4) {
  const Node* node = x->producer();
  if (node != nullptr && MovesElements(node->op) && steps_left > 0)
    return IsWidenedInt8(node->input(0), steps_left - 1);
  return MadeBy(x, "Cast") != nullptr && node->input(0)->dtype() == DType::kInt8;
}

// For int8(clip(round(x))), which is how Keras quantizes a layer's input. Otherwise null.
Value* AsQuantize(Builder& b, const Value* integers) {
  const Node* cast = MadeBy(integers, "Cast");
  const std::optional<Bounded> bounded = cast ? MatchBounded(cast->input(0)) : std::nullopt;
  const Node* round = bounded ? MadeBy(bounded->x, "Round") : nullptr;
  const auto is_int8 = [](double bound) {
    return bound >= INT8_MIN && bound <= INT8_MAX && bound == static_cast<int>(bound);
  };
  if (round == nullptr || round->output()->dtype() != DType::kFloat32 || !is_int8(bounded->low) ||
      !is_int8(bounded->high)) {
    return nullptr;
  }
  return Quantize(b, b.Clip(round->input(0), bounded->low, bounded->high),
                  b.Scalar(DType::kFloat32, 1), b.Scalar(DType::kUInt8, kZeroPoint));
}

// Adds the zero point to an int8 value, or to one that IsWidenedInt8().
Value* AsUInt8(Builder& b, Value* x, int steps_left = 8) {
  if (Value* quantized = x->dtype() == DType::kInt8 ? AsQuantize(b, x) : nullptr) return quantized;
  const Node* node = steps_left > 0 ? x->producer() : nullptr;
  if (node != nullptr && MovesElements(node->op)) {
    Values inputs = node->inputs();
    inputs[0] = AsUInt8(b, inputs[0], steps_left - 1);
    return b.Raw(node->op, inputs, node->attributes, {{DType::kUInt8, x->type.shape}})->output();
  }
  if (node != nullptr && x->dtype() != DType::kInt8)
    return AsUInt8(b, node->input(0), steps_left - 1);
  return b.Cast(b.Add(b.Cast(x, DType::kInt32), kZeroPoint), DType::kUInt8);
}

// Where a size is free, Keras multiplies the integers as float32.
Value* AsMatMulInteger(Builder& b, const Node& node, const Target& target, WhyNot& why_not) {
  if (node.op != "MatMul") return nullptr;
  const DType dtype = node.output()->dtype();
  Value* x = node.input(0);
  if ((dtype != DType::kInt32 && dtype != DType::kFloat32) || !IsWidenedInt8(x)) return nullptr;
  if (target.Has(Quirk::kNoIntegerProducts))
    return why_not(NameOf(target.runtime), " has no MatMulInteger");
  if (target.opset < 10) return why_not("MatMulInteger needs opset 10");
  const Node* narrow = NarrowWeights(node.input(1));
  const Value* stored = narrow != nullptr && OnlyWidens(*narrow) ? narrow->input(0) : node.input(1);
  const Tensor* weights = stored->constant();
  if (weights == nullptr || weights->rank() != 2 || weights->size() == 0)
    return why_not("the weights are not a constant matrix");
  if (IsFloat(dtype) && weights->shape()[0] >= INT32_MAX / (kZeroPoint * kZeroPoint))
    return why_not("the sums could overflow int32");
  const std::optional<Tensor> bytes = ShiftedToUInt8(*weights);
  if (!bytes) return why_not("the weights are not int8");
  Value* shifted = b.Constant(*bytes);
  shifted->producer()->name = stored->producer()->name;
  Value* zero = b.Scalar(DType::kUInt8, kZeroPoint);
  const Type type = {DType::kInt32, node.output()->type.shape};
  return b.Cast(b.Raw("MatMulInteger", {AsUInt8(b, x), shifted, zero, zero}, {}, {type})->output(),
                dtype);
}

}  // namespace

bool UseIntegerProducts(Graph& graph, const Target& target, const Log& log) {
  return FuseNodes(graph, "integer-products", log,
                   [&](Builder& b, const Node& node, WhyNot& why_not) {
                     return AsMatMulInteger(b, node, target, why_not);
                   });
}

}  // namespace tf2onnx
