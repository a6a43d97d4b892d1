#include "legalize/tflite/stored_weights.h"

#include <algorithm>
#include <span>

#include "legalize/spelling/rules.h"
#include "legalize/tflite/grids.h"
#include "onnx_ops/packed_levels.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/tensor_math.h"

namespace tf2onnx {
namespace {

// TFLite's levels of 4 bits have a sign, so those of uint4 are lowered by 8.
Value* DequantizedNibbles(Builder& b, Tensor levels, const std::vector<double>& scales, Ints zeros,
                          int64_t axis) {
  constexpr int64_t kHalf = 8;
  // Unsigned weights have become int8, at the low end of its range.
  if (IsSigned(levels.dtype()) && zeros[0] < INT8_MIN + 2 * kHalf) {
    levels = WithOtherSign(levels);
    for (int64_t& zero : zeros) zero -= INT8_MIN;
  }
  std::optional<Tensor> nibbles = InFourBits(levels);
  if (!nibbles) return nullptr;
  if (nibbles->dtype() == DType::kUInt4) {
    const auto lower = [given = *nibbles](char* out) {
      given.CopyTo(out);
      for (char& pair : std::span(out, given.byte_size())) pair ^= static_cast<char>(0x88);
    };
    nibbles = Tensor::Derived("lowered by 8", {*nibbles},
                              Tensor::Computed(DType::kInt4, levels.shape(), {*nibbles}, lower));
    for (int64_t& zero : zeros) zero -= kHalf;
  }
  Value* scaled = WithScales(b, b.Constant(*nibbles), scales, zeros, axis);
  return Emit(b, "Dequantize", {scaled}, {DType::kFloat32, scaled->type.shape});
}

}  // namespace

Value* GatheredRows(Builder& b, const Node& node) {
  const Value* scaled = EmittedOp(node) == "GatherV2" ? ScaledBelow(node.input(0)) : nullptr;
  if (ConstantLevels(scaled) == nullptr || GridOf(scaled)) return nullptr;
  const Attributes& marks = scaled->producer()->attributes;
  if (marks.Get<int64_t>("axis") != 0 || node.attributes.Get<int64_t>("axis") != 0) return nullptr;
  const auto rows_of = [&](Value* table) {
    Dims dims = node.input(1)->dims();
    dims.insert(dims.end(), table->dims().begin() + 1, table->dims().end());
    return Emit(b, "GatherV2", {table, node.input(1)}, {table->dtype(), dims}, node.attributes);
  };
  const auto parameter = [&](const char* name) {
    Ints shape(scaled->rank(), 1);
    shape[0] = scaled->dim(0).value();
    return rows_of(b.Constant(Converted(marks.Get<Tensor>(name), DType::kFloat32).Reshaped(shape)));
  };
  const Type& type = node.output()->type;
  Value* steps = Emit(b, "Cast", {rows_of(scaled->producer()->input(0))}, type);
  const Ints zeros = marks.Get<Tensor>("zero").ToInts();
  if (std::ranges::count(zeros, 0) != std::ssize(zeros))
    steps = Emit(b, "Sub", {steps, parameter("zero")}, type);
  return Emit(b, "Mul", {steps, parameter("scale")}, type);
}

Value* InLeastSpace(Builder& b, const Node& node) {
  if (node.output_count() != 1 || node.output()->dtype() != DType::kFloat32) return nullptr;
  if (EmittedOp(node) == "Cast") {
    const Tensor* levels = node.input(0)->constant();
    const bool has_bytes = levels != nullptr && !levels->is_small() && IsInteger(levels->dtype()) &&
                           SizeOf(levels->dtype()) == 1;
    return has_bytes ? DequantizedNibbles(b, *levels, {1}, {0}, 0) : nullptr;
  }
  const Value* scaled = ScaledBelow(node.output());
  const Tensor* levels = ConstantLevels(scaled);
  if (levels == nullptr) return nullptr;
  if (levels->size() < kFewestNarrowWeights)
    return b.Constant(
        Tensor::FromDoubles(DType::kFloat32, levels->shape(), *RealsOf(node.output())));
  if (levels->is_small()) return nullptr;
  const Attributes& marks = scaled->producer()->attributes;
  return DequantizedNibbles(b, *levels, marks.Get<Tensor>("scale").ToDoubles(),
                            marks.Get<Tensor>("zero").ToInts(), marks.Get<int64_t>("axis"));
}

}  // namespace tf2onnx
