// The eight-bit ops of TensorFlow 1 that move levels into another range: to narrow them, or to add
// or join tensors.
#include "handlers/registry.h"
#include "handlers/tensorflow/nn/rounding_levels.h"
#include "handlers/tensorflow/quantized/fixed_point.h"
#include "handlers/tensorflow/quantized/ranged_levels.h"
#include "ir/axes.h"

namespace tf2onnx {
namespace {

// From int32 to bytes, in fixed point with 16 bits of fraction.
Value* NarrowedToBytes(Builder& b, Value* levels, const LevelRange& from, const LevelRange& to) {
  constexpr double kOne = 1 << 16;
  constexpr double kSteps = 255;
  const auto wide = [&](Value* x) { return b.Cast(x, DType::kFloat64); };
  const auto per_width = [&](Value* x) {
    return b.Where(b.Equal(to.low, to.high), 0, b.Div(x, wide(b.Sub(to.high, to.low))));
  };
  Value* scale = b.Int64(per_width(b.Mul(wide(b.Sub(from.high, from.low)), kSteps * kOne)));
  Value* steps_per_unit = b.Cast(per_width(b.Scalar(DType::kFloat64, kSteps)), DType::kFloat32);
  Value* middle = b.Mul(b.Mul(b.Mul(b.Add(from.low, from.high), 0.5), steps_per_unit), kOne);
  Value* start = RoundHalfAway(b, per_width(b.Mul(wide(to.low), kSteps * kOne)));
  Value* shift = b.Add(b.Sub(b.Int64(middle), b.Int64(start)), int64_t{1} << 15);
  Value* fixed = FlooredQuotient(b, b.Mul(b.Int64(levels), scale), int64_t{1} << 32);
  return to.Clamped(b, b.Mul(wide(b.Add(fixed, shift)), 1 / kOne));
}

// What the levels span, and 0 if they are all above it.
LevelRange UsedRange(NodeContext& node) {
  Builder& b = node.builder();
  Value* levels = b.Reshape(LevelsInput(node, 0, {DType::kInt32}), Ints{-1});
  const LevelRange given = LevelRange::Of(node, 1, DType::kInt32);
  const auto end = [&](const char* op) {
    return given.ToFloat(b, node.LowerAs(Dialect::kTensorFlow, op, {levels, b.Vector({0})})[0]);
  };
  return {b.Min(end("Min"), 0), end("Max"), DType::kUInt8};
}

Values Requantize(NodeContext& node) {
  const LevelRange to =
      node.op() == "Requantize" ? LevelRange::Of(node, 3, DType::kUInt8) : UsedRange(node);
  if (StorageType(node.output_dtype()) != DType::kUInt8) {
    FailUnsupported("TensorFlow's own kernel gives only quint8");
  }
  return {NarrowedToBytes(node.builder(), LevelsInput(node, 0, {DType::kInt32}),
                          LevelRange::Of(node, 1, DType::kInt32), to),
          to.low, to.high};
}

Values RequantizationRange(NodeContext& node) {
  const LevelRange used = UsedRange(node);
  return {used.low, used.high};
}

// The range of a sum, which is some times wider than that of either term.
LevelRange RangeOfSum(Builder& b, const LevelRange& x, const LevelRange& y, int headroom) {
  Value* largest = b.Max(b.Max(x.high, y.high), b.Op("Neg", {b.Min(x.low, y.low)}));
  return LevelRange::Around0(b, b.Mul(largest, headroom));
}

Values QuantizedBiasAdd(NodeContext& node) {
  Builder& b = node.builder();
  node.input_of_rank(1, 1);
  const auto range = [&](int64_t i) {
    return LevelRange::Of(node, 2 + 2 * i, node.input(i)->dtype());
  };
  const LevelRange sum = RangeOfSum(b, range(0), range(1), 1 << 17);
  const auto term = [&](int64_t i) {
    return MapLevels(b, LevelsInput(node, i, {DType::kUInt8, DType::kInt8}), [&](Value* levels) {
      return sum.ToLevelsCoarsely(b, range(i).ToFloatCoarsely(b, levels));
    });
  };
  return {b.Add(term(0), b.Add(term(1), sum.LevelOf(b, 0))), sum.low, sum.high};
}

// TensorFlow takes the levels of a term to be evenly spaced, from where the first two land. Only a
// single number that is added to all others is converted as it is.
Values QuantizedAdd(NodeContext& node) {
  Builder& b = node.builder();
  const auto range = [&](int64_t i) { return LevelRange::Of(node, 2 + 2 * i, DType::kUInt8); };
  const auto is_single = [&](int64_t i) { return b.Equal(b.Op("Size", {node.input(i)}), 1); };
  const LevelRange sum = RangeOfSum(b, range(0), range(1), 1 << 14);
  const auto term = [&](int64_t i, Value* is_exact) {
    return MapLevels(b, LevelsInput(node, i, {DType::kUInt8}), [&](Value* levels) {
      Value* exact = sum.ToUnclampedLevels(b, range(i).ToFloat(b, levels));
      Value* first = b.Slice(exact, 0, 0, 1);
      Value* step = b.Sub(b.Slice(exact, 0, 1, 2), first);
      Value* spaced = b.Add(first, b.Mul(b.Cast(levels, DType::kFloat64), step));
      return sum.Clamped(b, b.Where(is_exact, exact, spaced));
    });
  };
  return {b.Add(term(0, is_single(0)), term(1, b.And(is_single(1), b.Not(is_single(0))))), sum.low,
          sum.high};
}

Values QuantizedConcat(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t count = (node.input_count() - 1) / 3;
  const DType dtype = LevelsInput(node, 1, {DType::kUInt8, DType::kInt32})->dtype();
  const auto range = [&](int64_t i) {
    return LevelRange{node.scalar_input(1 + count + i), node.scalar_input(1 + 2 * count + i),
                      dtype};
  };
  LevelRange all = {b.Scalar(DType::kFloat32, 0), range(0).high, dtype};
  for (int64_t i = 0; i < count; ++i) {
    all = {b.Min(all.low, range(i).low), b.Max(all.high, range(i).high), dtype};
  }
  if (IsSigned(dtype))
    all = LevelRange::Around0(b, b.Max(b.Op("Neg", {all.low}), b.Op("Abs", {all.high})));
  Values inputs = {node.input(0)};
  for (int64_t i = 0; i < count; ++i) {
    const LevelRange own = range(i);
    Value* fits = b.And(b.Equal(own.low, all.low), b.Equal(own.high, all.high));
    inputs.push_back(MapLevels(b, node.input(1 + i), [&](Value* levels) {
      return b.Where(fits, levels, all.ToLevelsCoarsely(b, own.ToFloatCoarsely(b, levels)));
    }));
  }
  return {node.LowerAs(Dialect::kTensorFlow, "Concat", inputs, {}, {dtype})[0], all.low, all.high};
}

// In fixed point, with 11 bits of fraction.
Values QuantizedBatchNorm(NodeContext& node) {
  Builder& b = node.builder();
  const LevelRange result = LevelRange::Around0(b, b.Scalar(DType::kFloat32, 1 << 20));
  const auto fixed = [&](Value* x) { return result.Clamped(b, result.ToUnclampedLevels(b, x)); };
  const auto parameter = [&](int64_t input) {
    node.input_of_rank(input, 1);
    return LevelRange::Of(node, input + 1, DType::kUInt8)
        .ToFloat(b, LevelsInput(node, input, {DType::kUInt8}));
  };
  constexpr int64_t kMean = 3;
  constexpr int64_t kVariance = 6;
  constexpr int64_t kBeta = 9;
  constexpr int64_t kGamma = 12;
  Value* variance = b.Add(parameter(kVariance), node.attr<float>("variance_epsilon"));
  Value* scale = b.Op("Reciprocal", {b.Op("Sqrt", {variance})});
  if (node.attr<bool>("scale_after_normalization")) scale = b.Mul(scale, parameter(kGamma));
  Value* shift = b.Sub(parameter(kBeta), b.Mul(parameter(kMean), scale));
  node.input_of_rank(0, 4);
  Value* x = MapLevels(b, LevelsInput(node, 0, {DType::kUInt8}), [&](Value* levels) {
    return fixed(LevelRange::Of(node, 1, DType::kUInt8).ToFloat(b, levels));
  });
  return {b.Add(b.Div(b.Mul(x, fixed(scale)), result.LevelOf(b, 1)), fixed(shift)), result.low,
          result.high};
}

Values QuantizedInstanceNorm(NodeContext& node) {
  Builder& b = node.builder();
  node.input_of_rank(0, 4);
  Value* x = b.Cast(LevelsInput(node, 0, {DType::kUInt8}), DType::kFloat32);
  x = b.Mul(b.Sub(x, b.Reduce("ReduceMean", x, {1, 2}, true)),
            LevelRange::Of(node, 1, DType::kUInt8).Step(b));
  Value* variance = b.Reduce("ReduceMean", b.Mul(x, x), {1, 2}, true);
  x = b.Div(x, b.Op("Sqrt", {b.Add(variance, node.attr<float>("variance_epsilon"))}));
  const auto end = [&](const char* given, const char* op) {
    return node.attr<bool>("output_range_given")
               ? b.Scalar(DType::kFloat32, node.attr<float>(given))
               : b.Reduce(op, x, Iota(0, 4), false);
  };
  LevelRange range = {end("given_y_min", "ReduceMin"), end("given_y_max", "ReduceMax"),
                      DType::kUInt8};
  range.high = b.Max(range.high, b.Add(range.low, node.attr<float>("min_separation")));
  return {range.ToLevelsCoarsely(b, x), range.low, range.high};
}

}  // namespace

void RegisterRangeChanges(Registry& registry) {
  registry.Add({"QuantizeDownAndShrinkRange", "Requantize"}, Requantize);
  registry.Add("RequantizationRange", RequantizationRange);
  registry.Add("QuantizedAdd", QuantizedAdd);
  registry.Add("QuantizedBiasAdd", QuantizedBiasAdd);
  registry.Add("QuantizedConcat", QuantizedConcat);
  registry.Add("QuantizedBatchNormWithGlobalNormalization", QuantizedBatchNorm);
  registry.Add("QuantizedInstanceNorm", QuantizedInstanceNorm);
  registry.Limit("QuantizedInstanceNorm", "computed in floats, so a level may differ by 1");
}

}  // namespace tf2onnx
