// Quantizing and dequantizing. Where QuantizeLinear would round or clip differently, these follow
// TensorFlow's arithmetic step by step, which decides the level of a value near a boundary.
#include "onnx_ops/quantization.h"

#include <cmath>
#include <limits>

#include "handlers/registry.h"
#include "handlers/tensorflow/nn/rounding_levels.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// Scalars, or one value for each channel, shaped to broadcast against the data.
struct Range {
  Value* low;
  Value* high;
};

struct Levels {
  explicit Levels(DType dtype)
      : count(std::ldexp(1, 8 * SizeOf(dtype))),
        lowest(IsSigned(dtype) ? -count / 2 : 0),
        highest(lowest + count - 1) {
    if (!IsInteger(dtype)) FailInvalid(NameOf(dtype), " is no quantized type");
  }
  double count;
  double lowest;
  double highest;
};

// Nothing if one range applies to the whole tensor.
std::optional<int64_t> ChannelAxis(const NodeContext& node) {
  const int64_t axis = node.attr<int64_t>("axis");
  if (axis == -1) return std::nullopt;
  return NormalizeAxis(axis, node.input(0)->rank());
}

Range GivenRange(NodeContext& node) {
  Builder& b = node.builder();
  const std::optional<int64_t> axis = ChannelAxis(node);
  const auto end = [&](int64_t input) {
    if (!axis) return b.Reshape(node.input(input), Ints{});
    return b.Unsqueeze(node.input_of_rank(input, 1), Iota(1, node.input(0)->rank() - *axis));
  };
  return {end(1), end(2)};
}

Range MeasuredRange(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const std::optional<int64_t> axis = ChannelAxis(node);
  const auto end = [&](const char* op) {
    if (!axis) return b.Op(op, {x}, {{"keepdims", 0}});
    Ints others = Iota(0, x->rank());
    std::erase(others, *axis);
    return b.Reduce(op, x, others, true);
  };
  return {end("ReduceMin"), end("ReduceMax")};
}

Value* Clamped(Builder& b, Value* x, const Range& range) {
  return b.Max(b.Min(x, range.high), range.low);
}

Value* Rounded(NodeContext& node, Value* x) {
  Builder& b = node.builder();
  const auto mode = node.attr_or<std::string>("round_mode", "HALF_TO_EVEN");
  if (mode == "HALF_TO_EVEN") return b.Op("Round", {x});
  if (mode == "HALF_UP") return FloorAfterAddingHalf(b, x);
  if (mode != "HALF_AWAY_FROM_ZERO") FailInvalid("its round_mode can't be '", mode, "'");
  return RoundHalfAway(b, x);
}

// The scale level / end, or the largest float if the two don't have the same sign.
Value* ScaleFromSide(Builder& b, const Operand& level, Value* end) {
  const double largest = end->dtype() == DType::kFloat64 ? std::numeric_limits<double>::max()
                                                         : std::numeric_limits<float>::max();
  return b.Where(b.Less(0, b.Mul(level, end)), b.Div(level, end), largest);
}

Value* WidthInFloat64(Builder& b, const Range& range) {
  return b.Cast(b.Sub(range.high, range.low), DType::kFloat64);
}

const std::string& ModeOf(const NodeContext& node) {
  const auto& mode = node.attr<std::string>("mode");
  if (!IsOneOf(mode, {"MIN_COMBINED", "MIN_FIRST", "SCALED"})) {
    FailInvalid("its mode can't be '", mode, "'");
  }
  return mode;
}

// Widens the given range so that it contains 0 and is at least `ensure_minimum_range` long.
Range UsableRange(NodeContext& node) {
  Builder& b = node.builder();
  const auto [low, high] = GivenRange(node);
  Value* magnitude = b.Max(b.Max(b.Op("Abs", {low}), b.Op("Abs", {high})), 1);
  Value* shortest = b.Mul(magnitude, node.attr<float>("ensure_minimum_range"));
  Value* start = b.Min(low, 0);
  return {start, b.Max(b.Max(high, b.Add(start, shortest)), 0)};
}

Values QuantizeV2(NodeContext& node) {
  Builder& b = node.builder();
  const DType dtype = StorageType(node.output_dtype());
  const Levels levels(dtype);
  Range range = UsableRange(node);
  Value* x = node.input(0);
  Value* scale = b.Cast(b.Div(levels.count - 1, WidthInFloat64(b, range)), DType::kFloat32);
  if (ModeOf(node) == "SCALED") {
    const double lowest = levels.lowest + (node.attr<bool>("narrow_range") ? 1 : 0);
    scale =
        b.Min(ScaleFromSide(b, lowest, range.low), ScaleFromSide(b, levels.highest, range.high));
    range = {b.Div(lowest, scale), b.Div(levels.highest, scale)};
    x = Rounded(node, b.Mul(Clamped(b, x, range), scale));
  } else if (ModeOf(node) == "MIN_FIRST") {
    Value* shift = b.Sub(RoundHalfAway(b, b.Mul(range.low, scale)), levels.lowest);
    constexpr double kLargestFloatInInt32 = 0x1p31 - 128;
    x = b.Clip(b.Sub(RoundHalfAway(b, b.Mul(x, scale)), shift), levels.lowest,
               std::min(levels.highest, kLargestFloatInInt32));
  } else {
    x = b.Mul(b.Sub(Clamped(b, x, range), range.low), scale);
    x = IsSigned(dtype) ? RoundHalfAway(b, b.Add(x, levels.lowest)) : b.Add(x, 0.5);
  }
  const Ints range_shape = ChannelAxis(node) ? Ints{-1} : Ints{};
  return {b.Cast(x, dtype), b.Reshape(range.low, range_shape), b.Reshape(range.high, range_shape)};
}

Value* DequantizeByMode(NodeContext& node) {
  Builder& b = node.builder();
  const Levels levels(node.input(0)->dtype());
  const Range range = GivenRange(node);
  Value* x = CastKeepingWeightsNarrow(b, node.input(0), DType::kFloat32);
  Value* step = b.Cast(b.Div(WidthInFloat64(b, range), levels.count - 1), DType::kFloat32);
  if (ModeOf(node) == "SCALED") {
    step = b.Div(range.high, levels.highest);
    const double lowest = levels.lowest + (node.attr<bool>("narrow_range") ? 1 : 0);
    if (levels.lowest < 0) step = b.Max(step, b.Div(range.low, lowest));
    x = b.Mul(x, step);
  } else if (ModeOf(node) == "MIN_FIRST") {
    Value* on_a_level = b.Mul(RoundHalfAway(b, b.Div(range.low, step)), step);
    Value* start = b.Where(b.Equal(range.low, range.high), range.low, on_a_level);
    x = b.Add(b.Mul(x, step), b.Sub(start, b.Mul(step, levels.lowest)));
  } else {
    x = b.Add(b.Mul(b.Sub(x, levels.lowest), step), range.low);
  }
  return b.Cast(x, node.output_dtype());
}

Range LevelsOfBits(NodeContext& node) {
  Builder& b = node.builder();
  constexpr int64_t kMostBits = 62;
  Value* bits = node.input_count() > 3 ? node.input_of_rank(3, 0)
                                       : b.Scalar(DType::kInt64, node.attr<int64_t>("num_bits"));
  if (const std::optional<double> known = ConstantScalar(bits);
      known && (known < 1 || known > kMostBits)) {
    FailInvalid("its num_bits can't be ", *known);
  }
  Ints powers = Iota(0, kMostBits + 1);
  for (int64_t& power : powers) power = int64_t{1} << power;
  Value* count = b.Gather(b.Vector(powers), bits);
  Range levels = {b.Scalar(DType::kInt64, 0), b.Sub(count, 1)};
  if (node.attr<bool>("signed_input")) {
    Value* half = b.Div(count, 2);
    levels = {b.Sub(node.attr<bool>("narrow_range") ? 1 : 0, half), b.Sub(half, 1)};
  }
  return {b.Cast(levels.low, node.output_dtype()), b.Cast(levels.high, node.output_dtype())};
}

// Null where Quantize would round or clip otherwise than the node.
Value* AsQuantizedAroundZero(NodeContext& node, const Range& range, const Range& levels,
                             Value* step, Value* level) {
  Builder& b = node.builder();
  const std::optional<double> first = ConstantScalar(levels.low);
  const std::optional<double> last = ConstantScalar(levels.high);
  const bool ties_agree = node.input(0)->constant() != nullptr ||
                          node.attr_or<std::string>("round_mode", "HALF_TO_EVEN") == "HALF_TO_EVEN";
  // Without negative levels, a measured range may hold values that no level stands for.
  const Tensor* lows = range.low->constant();
  const bool is_covered =
      node.attr<bool>("range_given") || first < 0 ||
      (lows != nullptr && lows->size() > 0 && std::ranges::min(lows->ToDoubles()) >= 0);
  if (!first || !last || !ties_agree || !is_covered) return nullptr;
  return AsQuantized(
      node,
      {step, b.Scalar(step->dtype(), 0), static_cast<int64_t>(*first), static_cast<int64_t>(*last)},
      level);
}

// Each end of the range suggests a scale. The smaller one is used, and the other end is adjusted to
// it.
Value* QuantizeAndDequantize(NodeContext& node) {
  Builder& b = node.builder();
  const bool is_given = node.attr<bool>("range_given");
  const Range range = is_given ? GivenRange(node) : MeasuredRange(node);
  const Range levels = LevelsOfBits(node);
  Value* from_low = ScaleFromSide(b, levels.low, range.low);
  Value* from_high = ScaleFromSide(b, levels.high, range.high);
  Value* low_decides = b.Less(from_low, from_high);
  Value* step = b.Where(low_decides, b.Div(range.low, levels.low), b.Div(range.high, levels.high));
  Value* x = node.input(0);
  if (is_given) {
    x = Clamped(b, x,
                {b.Where(low_decides, range.low, b.Mul(levels.low, step)),
                 b.Where(low_decides, b.Mul(levels.high, step), range.high)});
  }
  Value* level = Rounded(node, b.Mul(x, b.Min(from_low, from_high)));
  Value* y = AsQuantizedAroundZero(node, range, levels, step, level);
  return b.Refine(y != nullptr ? y : b.Mul(level, step), node.input(0)->type.shape);
}

// The first version has its range in attributes.
Value* QuantizeAndDequantizeV1(NodeContext& node) {
  const auto end = [&](const char* name) {
    return node.builder().Scalar(node.input(0)->dtype(), node.attr<float>(name));
  };
  return node.LowerAs(Dialect::kTensorFlow, "QuantizeAndDequantizeV2",
                      {node.input(0), end("input_min"), end("input_max")},
                      node.source().attributes)[0];
}

Values QuantizeAndDequantizeGrad(NodeContext& node) {
  Builder& b = node.builder();
  NodeContext forward = node.With({node.input(1), node.input(2), node.input(3)}, b);
  const Range range = GivenRange(forward);
  Value* x = node.input(1);
  Value* is_inside =
      b.And(b.Binary("LessOrEqual", range.low, x), b.Binary("LessOrEqual", x, range.high));
  Value* zeros = b.Expand(b.Scalar(x->dtype(), 0), b.ShapeOf(node.input(2)));
  return {b.Mul(node.input(0), b.Cast(is_inside, x->dtype())), zeros, zeros};
}

}  // namespace

void RegisterQuantization(Registry& registry) {
  registry.Add("QuantizeV2", QuantizeV2);
  registry.Add("Dequantize", DequantizeByMode);
  registry.Limit({"QuantizeV2", "Dequantize"}, "quantized tensors are plain integers in the model");
  registry.Add({"QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4"},
               QuantizeAndDequantize);
  registry.Add("QuantizeAndDequantize", QuantizeAndDequantizeV1);
  registry.Add("QuantizeAndDequantizeV4Grad", QuantizeAndDequantizeGrad);
}

}  // namespace tf2onnx
