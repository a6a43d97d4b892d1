#include "onnx_ops/quantization.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "ir/axes.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

Ints ShapeAtRank(const Tensor& parameter, int64_t rank) {
  Ints shape = parameter.shape();
  shape.insert(shape.begin(), rank - parameter.rank(), 1);
  return shape;
}

int64_t CountOfElements(const Ints& shape, int64_t first_axis, int64_t end_axis) {
  return ElementCount(Ints(shape.begin() + first_axis, shape.begin() + end_axis));
}

// The parameter for the same data in the shape `to`. Null if it would vary along more axes.
Value* ForReshapedData(Builder& b, Value* parameter, const Ints& from, const Ints& to) {
  const Ints axes = ChannelAxes(*parameter->constant(), std::ssize(from));
  if (axes.empty()) return b.Reshape(parameter, Ints{});
  // Each value of the parameter serves `inner` elements in a row, and all recur `outer` times.
  int64_t outer = CountOfElements(from, 0, axes.front());
  int64_t inner = CountOfElements(from, axes.back() + 1, std::ssize(from));
  Ints shape = to;
  for (auto size = shape.begin(); size != shape.end() && outer % *size == 0; ++size)
    outer /= std::exchange(*size, 1);
  for (auto size = shape.rbegin(); size != shape.rend() && inner % *size == 0; ++size)
    inner /= std::exchange(*size, 1);
  const int64_t span = CountOfElements(from, axes.front(), axes.back() + 1);
  const bool repeats = outer * inner > 1;
  if (span != parameter->constant()->size() ||
      (repeats && ElementCount(shape) > std::ranges::max(shape)))
    return nullptr;
  Value* moved = b.Reshape(
      b.Expand(b.Reshape(parameter, Ints{1, span, 1}), b.Vector({outer, span, inner})), shape);
  return moved->constant() != nullptr ? moved : nullptr;
}

}  // namespace

bool HasParameters(const Node& node, const Value* scale, const Value* zero) {
  return node.input(2)->dtype() == zero->dtype() && ConstantScalar(scale) && ConstantScalar(zero) &&
         ConstantScalar(node.input(1)) == ConstantScalar(scale) &&
         ConstantScalar(node.input(2)) == ConstantScalar(zero);
}

Value* LevelsAbove(const Value* x, const Value* scale, const Value* zero) {
  const Node* before = MadeBy(x, "Dequantize");
  const bool is_undone = before != nullptr && HasParameters(*before, scale, zero) &&
                         x->dtype() == DType::kFloat32 &&
                         std::isnormal(static_cast<float>(*ConstantScalar(scale)));
  return is_undone ? before->input(0) : nullptr;
}

Value* Quantize(Builder& b, Value* x, Value* scale, Value* zero) {
  Value* levels = LevelsAbove(x, scale, zero);
  return levels != nullptr ? levels : b.Op("Quantize", {x, scale, zero});
}

Value* Dequantize(Builder& b, Value* levels, Value* scale, Value* zero) {
  return b.Op("Dequantize", {levels, scale, zero});
}

Value* RoundedToLevels(Builder& b, Value* x, Value* scale, Value* zero, int opset) {
  const bool has_channels = scale->constant()->size() > 1 || zero->constant()->size() > 1;
  if (opset < (SizeOf(zero->dtype()) > 1 ? 21 : has_channels ? 13 : 10)) return nullptr;
  if (has_channels && !x->has_rank()) return nullptr;
  return Dequantize(b, Quantize(b, x, scale, zero), scale, zero);
}

Value* CastKeepingWeightsNarrow(Builder& b, Value* x, DType dtype) {
  const Tensor* weights = x->constant();
  const DType narrow = x->dtype();
  const bool widens = IsNumberOrBool(narrow) && narrow != DType::kBool && SizeOf(narrow) <= 2 &&
                      narrow != dtype && HoldsExactly(dtype, narrow) &&
                      (IsFloat(dtype) || dtype == DType::kInt32);
  if (!widens || weights == nullptr || weights->rank() < 2 || weights->splat_element() != nullptr ||
      weights->size() <= Tensor::kSmallBytes / SizeOf(dtype)) {
    return b.Cast(x, dtype);
  }
  return Dequantize(b, x, b.Scalar(dtype, 1), b.Scalar(narrow, 0));
}

const Node* NarrowWeights(const Value* value) {
  const Node* dequantize = MadeBy(value, "Dequantize");
  return dequantize != nullptr && dequantize->input(0)->constant() != nullptr ? dequantize
                                                                              : nullptr;
}

bool IsWeights(const Value* value) {
  return value->constant() != nullptr || NarrowWeights(value) != nullptr;
}

bool OnlyWidens(const Node& dequantize) {
  return ConstantScalar(dequantize.input(1)) == 1 && ConstantScalar(dequantize.input(2)) == 0;
}

Value* MoveLevels(Builder& b, const Node& movement) {
  const Node* weights = NarrowWeights(movement.input(0));
  const std::optional<Ints> to = StaticSizes(movement.output()->type.shape);
  if (weights == nullptr || !to || ElementCount(*to) == 0 ||
      !std::ranges::all_of(weights->inputs(), &Value::constant)) {
    return nullptr;
  }
  const Ints& from = weights->input(0)->constant()->shape();
  const Ints* perm = movement.attributes.GetIf<Ints>("perm");
  const auto moved = [&](Value* x) {
    if (x != weights->input(0) && (perm == nullptr || x->constant()->size() == 1))
      return ForReshapedData(b, x, from, *to);
    if (perm == nullptr) return b.Reshape(x, *to);
    return b.Transpose(b.Reshape(x, ShapeAtRank(*x->constant(), std::ssize(from))), *perm);
  };
  Values inputs;
  for (Value* input : weights->inputs()) {
    inputs.push_back(moved(input));
    if (inputs.back() == nullptr || inputs.back()->constant() == nullptr) return nullptr;
  }
  inputs[0]->producer()->name = weights->input(0)->producer()->name;
  Value* result = Dequantize(b, inputs[0], inputs[1], inputs[2]);
  result->producer()->name = weights->name;
  result->producer()->attributes = weights->attributes;
  return result;
}

Ints ChannelAxes(const Tensor& parameter, int64_t rank) {
  Ints axes;
  for (int64_t axis = 0; axis < parameter.rank(); ++axis) {
    if (parameter.shape()[axis] != 1) axes.push_back(axis + rank - parameter.rank());
  }
  return axes;
}

Tensor WithOtherSign(const Tensor& levels) {
  const DType dtype = IsSigned(levels.dtype()) ? DType::kUInt8 : DType::kInt8;
  const Tensor shifted = Tensor::Computed(dtype, levels.shape(), {levels}, [=](char* out) {
    levels.CopyTo(out);
    for (char& level : std::span(out, levels.size())) level ^= INT8_MIN;
  });
  return Tensor::Derived("other sign", {levels}, shifted);
}

std::pair<int64_t, int64_t> LevelsOf(DType dtype) {
  const int64_t count = int64_t{1} << (8 * SizeOf(dtype));
  const int64_t lowest = IsSigned(dtype) ? -count / 2 : 0;
  return {lowest, lowest + count - 1};
}

}  // namespace tf2onnx
