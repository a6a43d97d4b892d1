// The eight-bit ops of TensorFlow 1 whose result has the range of their input, which their last two
// inputs give.
#include "handlers/registry.h"
#include "handlers/tensorflow/image/image_sampling.h"
#include "handlers/tensorflow/image/resizes.h"
#include "handlers/tensorflow/nn/axis_windows.h"
#include "handlers/tensorflow/quantized/ranged_levels.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

LevelRange KeptRange(NodeContext& node) {
  return LevelRange::Of(node, node.input_count() - 2, node.input(0)->dtype());
}

auto KeepingRange(Value* (*handler)(NodeContext&)) {
  return [handler](NodeContext& node) {
    const LevelRange range = KeptRange(node);
    return Values{handler(node), range.low, range.high};
  };
}

Value* AsPlainOp(NodeContext& node, const char* op, const Values& inputs) {
  return node.LowerAs(Dialect::kTensorFlow, op, inputs, node.source().attributes)[0];
}

Value* QuantizedRelu(NodeContext& node) {
  Builder& b = node.builder();
  const LevelRange range = KeptRange(node);
  Value* y = b.Max(LevelsInput(node, 0, {DType::kUInt8, DType::kInt32}), range.LevelOf(b, 0));
  return node.op() == "QuantizedRelu6" ? b.Min(y, range.LevelOf(b, 6)) : y;
}

Value* QuantizedMaxPool(NodeContext& node) { return AsPlainOp(node, "MaxPool", {node.input(0)}); }

Value* QuantizedReshape(NodeContext& node) {
  return AsPlainOp(node, "Reshape", {node.input(0), node.input(1)});
}

// The average is truncated.
Value* QuantizedAvgPool(NodeContext& node) {
  Builder& b = node.builder();
  Value* shape = b.ShapeOf(node.input_of_rank(0, 4));
  Value* sums = b.Cast(LevelsInput(node, 0, {DType::kUInt8, DType::kInt8}), DType::kInt32);
  Value* counts = b.Scalar(DType::kInt32, 1);
  for (const AxisWindows& along : PoolWindows(node, shape)) {
    sums = SumsAt(b, sums, along.Positions(b), along.axis);
    counts = b.Mul(counts, Along(b, b.Cast(along.Lengths(b), DType::kInt32), along.axis, 4));
  }
  return b.Cast(b.Div(sums, counts), node.input(0)->dtype());
}

// In fixed point, with as many bits of fraction as fit.
Value* QuantizedResizeBilinear(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input_of_rank(0, 4);
  if (IsFloat(x->dtype())) return AsPlainOp(node, "ResizeBilinear", {x, node.input(1)});
  const bool has_bytes =
      LevelsInput(node, 0, {DType::kUInt8, DType::kInt32})->dtype() == DType::kUInt8;
  const DType wide = has_bytes ? DType::kInt32 : DType::kInt64;
  const int64_t one = int64_t{1} << (has_bytes ? 7 : 30);

  Value* y = b.Cast(x, wide);
  for (const int64_t axis : {2, 1}) {
    Value* centres = ResizeCentres(node, axis);
    const auto read = [&](const char* rounding) {
      Value* positions = Clamp(b, b.Op(rounding, {centres}), LengthAlong(b, x, axis));
      return b.Gather(y, b.Int64(positions), axis);
    };
    Value* fraction = b.Cast(b.Mul(b.Sub(centres, b.Op("Floor", {centres})), one), wide);
    Value* start = read("Floor");
    Value* rise = b.Sub(read("Ceil"), start);
    if (axis == 2) {
      start = b.Mul(start, one);
    } else {
      rise = b.Div(rise, one);
    }
    y = b.Add(start, b.Mul(rise, Along(b, fraction, axis, 4)));
  }
  // The rounding raises negative levels by 1, but an image that keeps its size is only copied.
  Value* changes = b.Op("Abs", {b.Sub(b.Sizes(x, {1, 2}), b.Int64(node.input(1)))});
  Value* is_resized = b.Less(0, b.Reduce("ReduceSum", changes, {0}, false));
  return b.Cast(b.Div(b.Add(y, b.Mul(b.Cast(is_resized, wide), one / 2)), one), x->dtype());
}

}  // namespace

void RegisterRangeKeepers(Registry& registry) {
  registry.Add({"QuantizedRelu", "QuantizedRelu6"}, KeepingRange(QuantizedRelu));
  registry.Add("QuantizedAvgPool", KeepingRange(QuantizedAvgPool));
  registry.Limit("QuantizedAvgPool", "averages are truncated, as without oneDNN");
  registry.Add("QuantizedMaxPool", KeepingRange(QuantizedMaxPool));
  registry.Add("QuantizedReshape", KeepingRange(QuantizedReshape));
  registry.Add("QuantizedResizeBilinear", KeepingRange(QuantizedResizeBilinear));
}

}  // namespace tf2onnx
