#include "onnx_ops/formulas/own_range.h"

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

// An attribute of a Quantize.
constexpr char kSpansOwnRange[] = "spans_own_range";

bool CountsSteps(const Value* value) {
  const Node* dequantize = MadeBy(value, "Dequantize");
  return dequantize != nullptr && value->dtype() == DType::kFloat32 &&
         IsInteger(dequantize->input(0)->dtype()) && SizeOf(dequantize->input(0)->dtype()) == 1 &&
         ConstantScalar(dequantize->input(1)) == 1;
}

}  // namespace

RoundedTensor RoundToOwnRange(Builder& b, Value* x) {
  const Ints all = Iota(0, x->rank());
  Value* least = b.Min(b.Reduce("ReduceMin", x, all, false), 0);
  Value* range = b.Sub(b.Max(b.Reduce("ReduceMax", x, all, false), 0), least);
  Value* scale = b.Where(b.Equal(range, 0), 1, b.Div(range, UINT8_MAX));
  Value* zero = b.Op("Round", {b.Div(b.Op("Neg", {least}), scale)});
  zero = b.Cast(b.Clip(zero, 0, UINT8_MAX), DType::kUInt8);
  Value* levels = b.Op("Quantize", {x, scale, zero});
  if (Node* quantize = MadeBy(levels, "Quantize")) quantize->attributes.Set(kSpansOwnRange, true);
  return {levels, scale, zero};
}

Value* StepsFromZero(Builder& b, Value* levels, Value* zero) {
  return Dequantize(b, levels, b.Scalar(DType::kFloat32, 1),
                    zero != nullptr ? zero : b.Scalar(levels->dtype(), 0));
}

const Node* OwnRangeRounding(const Value* steps) {
  if (!CountsSteps(steps)) return nullptr;
  const Node* quantize = MadeBy(steps->producer()->input(0), "Quantize");
  const bool fits = quantize != nullptr && quantize->attributes.Has(kSpansOwnRange) &&
                    quantize->input(2) == steps->producer()->input(2);
  return fits ? quantize : nullptr;
}

const Node* ProductOfSteps(const Value* value) {
  if (value->dtype() != DType::kFloat32) return nullptr;
  if (const Node* back = MadeBy(value, "Cast")) {
    const Node* forth = MadeBy(back->input(0), "Cast");
    if (forth == nullptr || forth->output()->dtype() != DType::kInt32) return nullptr;
    value = forth->input(0);
  }
  const Node* product = value->producer();
  const bool fits = product != nullptr && IsOneOf(product->op, {"MatMul", "Conv"}) &&
                    product->optional_input(2) == nullptr && CountsSteps(product->input(0)) &&
                    CountsSteps(product->input(1));
  return fits ? product : nullptr;
}

}  // namespace tf2onnx
