// The Uniform* ops, whose integers stand for (level - zero point) * scale. Each operand's scales
// and zero points are two inputs, with one number or one for each position along an axis.
#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "handlers/registry.h"
#include "handlers/tensorflow/nn/rounding_levels.h"
#include "handlers/tensorflow/quantized/fixed_point.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/general_products.h"
#include "onnx_ops/quantization.h"
#include "tf_ops/xla_dimensions.h"

namespace tf2onnx {
namespace {

// Shaped to broadcast against their tensor.
struct UniformScale {
  Value* scale;
  Value* zero;
};

Value* AlongAxisOrScalar(NodeContext& node, int64_t input, int64_t axis, const Value* tensor) {
  if (axis == -1) return node.scalar_input(input);
  return Along(node.builder(), node.input_of_rank(input, 1), NormalizeAxis(axis, tensor->rank()),
               tensor->rank());
}

// `role` begins the name of the attribute with the axis.
UniformScale ScaleAt(NodeContext& node, int64_t input, const std::string& role,
                     const Value* tensor) {
  const auto axis = node.attr<int64_t>(role + "quantization_axis");
  return {AlongAxisOrScalar(node, input, axis, tensor),
          AlongAxisOrScalar(node, input + 1, axis, tensor)};
}

Value* LessZeroPoint(Builder& b, Value* levels, const UniformScale& of) {
  return b.Sub(CastKeepingWeightsNarrow(b, levels, DType::kInt32), of.zero);
}

Value* InFloat64(Builder& b, Value* x) { return b.Cast(x, DType::kFloat64); }

// Multiplies int32 by a positive float64, which is first rounded to 31 bits. Ties go up.
Value* TimesFixedPoint(Builder& b, Value* x, Value* factor) {
  constexpr int kLeastExponent = -32;
  constexpr int kMostShifts = 62;
  std::vector<double> powers;
  Ints divisors;
  for (int i = 0; i < kMostShifts; ++i) {
    powers.push_back(std::ldexp(1, kLeastExponent + i));
    divisors.push_back(int64_t{1} << (kMostShifts - i));
  }
  Value* above = b.Constant(Tensor::FromDoubles(DType::kFloat64, {kMostShifts}, powers));
  Value* is_short = b.Less(b.Unsqueeze(factor, {factor->rank()}), above);
  Value* shortfall =
      b.Reduce("ReduceSum", b.Cast(is_short, DType::kFloat32), {factor->rank()}, false);
  Value* divisor =
      b.Gather(b.Vector(divisors), b.Int64(b.Max(b.Sub(kMostShifts - 1, shortfall), 0)));
  Value* rounded = b.Min(RoundHalfAway(b, b.Mul(factor, InFloat64(b, divisor))), 0x1p31);
  Value* multiplier = b.Int64(b.Where(b.Less(factor, powers[0]), 0, rounded));
  Value* product =
      FlooredQuotient(b, b.Add(b.Mul(b.Int64(x), multiplier), b.Div(divisor, 2)), divisor);
  return b.Cast(b.Clip(InFloat64(b, product), INT32_MIN, INT32_MAX), DType::kInt32);
}

// Adds the zero point to int32 steps, and keeps them within the node's levels.
Value* AsResultLevels(NodeContext& node, Value* steps, Value* zero, const std::string& role) {
  Builder& b = node.builder();
  Value* levels = b.Min(b.Add(steps, zero), node.attr<int64_t>(role + "quantization_max_val"));
  return b.Cast(b.Max(levels, node.attr<int64_t>(role + "quantization_min_val")),
                StorageType(node.output_dtype()));
}

Value* InStepsOf(Builder& b, Value* levels, const UniformScale& from, const UniformScale& to) {
  return TimesFixedPoint(b, LessZeroPoint(b, levels, from),
                         b.Div(InFloat64(b, from.scale), InFloat64(b, to.scale)));
}

Value* UniformQuantize(NodeContext& node) {
  Builder& b = node.builder();
  const UniformScale to = ScaleAt(node, 1, "", node.input(0));
  Value* steps = FloorAfterAddingHalf(b, b.Mul(node.input(0), b.Op("Reciprocal", {to.scale})));
  return AsResultLevels(node, b.Cast(steps, DType::kInt32), to.zero, "");
}

Value* UniformDequantize(NodeContext& node) {
  Builder& b = node.builder();
  const UniformScale from = ScaleAt(node, 1, "", node.input(0));
  return b.Mul(b.Cast(LessZeroPoint(b, node.input(0), from), DType::kFloat32), from.scale);
}

Value* UniformRequantize(NodeContext& node) {
  Value* x = node.input(0);
  const UniformScale to = ScaleAt(node, 3, "output_", x);
  return AsResultLevels(node, InStepsOf(node.builder(), x, ScaleAt(node, 1, "input_", x), to),
                        to.zero, "output_");
}

Value* UniformClip(NodeContext& node) {
  Builder& b = node.builder();
  const auto bound = [&](int64_t input) {
    return AlongAxisOrScalar(node, input, node.attr<int64_t>("quantization_axis"), node.input(0));
  };
  return b.Min(b.Max(node.input(0), bound(1)), bound(2));
}

Value* UniformAdd(NodeContext& node) {
  Builder& b = node.builder();
  const Values terms = {node.input(0), node.input(1)};
  const UniformScale to =
      ScaleAt(node, 6, "output_", terms[terms[0]->rank() < terms[1]->rank() ? 1 : 0]);
  Value* sum = b.Add(InStepsOf(b, terms[0], ScaleAt(node, 2, "lhs_", terms[0]), to),
                     InStepsOf(b, terms[1], ScaleAt(node, 4, "rhs_", terms[1]), to));
  return AsResultLevels(node, sum, to.zero, "output_");
}

// The hybrid ops quantize each example of a float batch to the int8 range that it needs. Returns
// the levels less their zero point, and sets the scales.
Value* QuantizedByExample(Builder& b, Value* x, int64_t batch_axis, Value*& scales) {
  constexpr int kLowest = -128;
  constexpr int kHighest = 127;
  Ints others = Iota(0, x->rank());
  std::erase(others, batch_axis);
  Value* low = InFloat64(b, b.Min(b.Reduce("ReduceMin", x, others, true), 0));
  Value* high = InFloat64(b, b.Max(b.Reduce("ReduceMax", x, others, true), 0));
  Value* width = b.Sub(high, low);
  Value* inverse = b.Cast(b.Div(kHighest - kLowest, width), DType::kFloat32);
  Value* is_usable = b.Less(inverse, kInfinity);
  scales = b.Where(is_usable, b.Cast(b.Div(width, kHighest - kLowest), DType::kFloat32), 1);
  // The zero point comes from the end that is nearer to 0.
  Value* below = b.Div(low, InFloat64(b, scales));
  Value* above = b.Div(high, InFloat64(b, scales));
  Value* zero = b.Where(b.Less(b.Sub(-kLowest, below), b.Add(kHighest, above)),
                        b.Sub(kLowest, below), b.Sub(kHighest, above));
  zero = b.Cast(RoundHalfAway(b, b.Clip(zero, kLowest, kHighest)), DType::kFloat32);
  Value* steps = FloorAfterAddingHalf(b, b.Mul(x, b.Where(is_usable, inverse, 0)));
  return b.Cast(b.Max(b.Min(steps, b.Sub(kHighest, zero)), b.Sub(kLowest, zero)), DType::kInt32);
}

// `multiply` takes int32 without zero points. The first two axes in each list of `axes` count.
Value* UniformProduct(NodeContext& node, const ConvDimensions& axes,
                      const std::function<Value*(Value*, Value*)>& multiply) {
  Builder& b = node.builder();
  const bool is_hybrid = node.op().ends_with("Hybrid");
  const int64_t right_input = is_hybrid ? 2 : 4;
  const UniformScale right = ScaleAt(node, right_input, "rhs_", node.input(1));
  UniformScale left = {};
  if (!is_hybrid) left = {node.scalar_input(2), node.scalar_input(3)};
  Value* steps = is_hybrid ? QuantizedByExample(b, node.input(0), axes.input[0], left.scale)
                           : LessZeroPoint(b, node.input(0), left);
  Value* sums = multiply(steps, LessZeroPoint(b, node.input(1), right));
  const auto along_result = [&](Value* x, int64_t role) {
    return Along(b, AsVector(b, x), axes.output[role], sums->rank());
  };
  Value* right_scale = along_result(right.scale, 1);
  if (is_hybrid) {
    return b.Mul(b.Mul(b.Cast(sums, DType::kFloat32), along_result(left.scale, 0)), right_scale);
  }
  const UniformScale to = ScaleAt(node, 6, "output_", sums);
  Value* factor =
      b.Div(b.Mul(InFloat64(b, left.scale), InFloat64(b, right_scale)), InFloat64(b, to.scale));
  return AsResultLevels(node, TimesFixedPoint(b, sums, factor), to.zero, "output_");
}

Value* UniformDot(NodeContext& node) {
  node.input_of_rank(0, 2);
  node.input_of_rank(1, 2);
  return UniformProduct(node, {{0, 1}, {1, 0}, {0, 1}},
                        [&](Value* x, Value* y) { return node.builder().Op("MatMul", {x, y}); });
}

Ints SpatialSetting(const NodeContext& node, const char* name, size_t count, int64_t usual) {
  Ints values = node.attr<Ints>(name);
  if (values.empty()) values.assign(count, usual);
  const auto fits = [&](int64_t value) { return value >= usual && value <= INT32_MAX; };
  if (values.size() != count || !std::ranges::all_of(values, fits)) {
    FailInvalid("its ", name, " can't be ", ToString(values));
  }
  return values;
}

GeneralPadding UniformPadding(NodeContext& node, const GeneralConvolution& conv) {
  Builder& b = node.builder();
  const int64_t count = std::ssize(conv.strides);
  const Ints dilations = SpatialSetting(node, "lhs_dilation", count, 1);
  const Ints given = SpatialSetting(node, "explicit_padding", 2 * count, 0);
  Value* pairs = b.Reshape(b.Vector(given), Ints{count, 2});
  GeneralPadding padding = {b.Gather(pairs, b.Scalar(DType::kInt64, 0), 1),
                            b.Gather(pairs, b.Scalar(DType::kInt64, 1), 1), dilations};
  for (int64_t& gap : padding.interior) --gap;
  const auto& kind = node.attr<std::string>("padding");
  if (!IsOneOf(kind, {"EXPLICIT", "SAME", "VALID"}))
    FailInvalid("its padding can't be '", kind, "'");
  if (kind != "SAME") return padding;
  const auto last_position = [&](Value* x, const Ints& order, const Ints& steps) {
    return b.Mul(b.Sub(b.Sizes(x, Pick(order, Iota(2, 2 + count))), 1), b.Vector(steps));
  };
  Value* beyond = b.Binary("Mod", last_position(node.input(0), conv.dimensions.input, dilations),
                           b.Vector(conv.strides));
  Value* total = b.Max(
      b.Sub(last_position(node.input(1), conv.dimensions.kernel, conv.kernel_dilations), beyond),
      0);
  padding.low = b.Div(total, 2);
  padding.high = b.Sub(total, padding.low);
  return padding;
}

Value* UniformConvolution(NodeContext& node) {
  const int64_t rank = node.input(1)->rank();
  if (rank < 3) FailUnsupported("it has no spatial axis");
  node.input_of_rank(0, rank);
  const auto& numbers = node.attr<std::string>("dimension_numbers");
  const Ints in_order = Iota(0, rank);
  GeneralConvolution conv = {.dimensions = numbers.empty()
                                               ? ConvDimensions{in_order, in_order, in_order}
                                               : ParseUniformConvDimensions(numbers),
                             .strides = SpatialSetting(node, "window_strides", rank - 2, 1),
                             .kernel_dilations = SpatialSetting(node, "rhs_dilation", rank - 2, 1),
                             .padding = {},
                             .feature_groups = node.attr<int64_t>("feature_group_count"),
                             .batch_groups = node.attr<int64_t>("batch_group_count")};
  for (const Ints* order :
       {&conv.dimensions.input, &conv.dimensions.kernel, &conv.dimensions.output}) {
    if (!std::ranges::is_permutation(*order, in_order)) {
      FailInvalid("its dimension numbers don't fit ", rank, " axes");
    }
  }
  if (node.op().ends_with("Hybrid") && conv.batch_groups != 1) {
    FailUnsupported("its batch_group_count must be 1");
  }
  conv.padding = UniformPadding(node, conv);
  return UniformProduct(node, conv.dimensions, [&](Value* x, Value* kernel) {
    return GeneralConv(node.builder(), x, kernel, conv, DType::kInt32);
  });
}

}  // namespace

void RegisterUniformQuantization(Registry& registry) {
  registry.Add("UniformQuantize", UniformQuantize);
  registry.Add("UniformDequantize", UniformDequantize);
  registry.Add("UniformRequantize", UniformRequantize);
  registry.Add("UniformQuantizedAdd", UniformAdd);
  registry.Add("UniformQuantizedClipByValue", UniformClip);
  registry.Add({"UniformQuantizedDot", "UniformQuantizedDotHybrid"}, UniformDot);
  const OpNames convolutions = {"UniformQuantizedConvolution", "UniformQuantizedConvolutionHybrid"};
  registry.Add(convolutions, UniformConvolution);
  registry.Limit(convolutions,
                 "the kernel's shape must be static; computed in int32, which is slow");
  registry.Limit("UniformQuantizedConvolutionHybrid", "one batch group");
}

}  // namespace tf2onnx
