// The eight-bit products of TensorFlow 1. Their results are exact sums in int32.
#include <vector>

#include "handlers/registry.h"
#include "handlers/tensorflow/nn/axis_windows.h"
#include "handlers/tensorflow/quantized/ranged_levels.h"
#include "ir/axes.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

Value* Int32(Builder& b, Value* x) { return b.Cast(x, DType::kInt32); }

// (x - x_zero) times (y - y_zero), for a matrix `y`. Both are unsigned, which matters: ONNX
// Runtime's product of uint8 and int8 may saturate.
Value* ProductOfBytes(const NodeContext& node, Value* x, Value* x_zero, Value* y, Value* y_zero) {
  Builder& b = node.builder();
  if (node.target().Has(Quirk::kNoIntegerProducts)) {
    return b.Op("MatMul",
                {b.Sub(Int32(b, x), Int32(b, x_zero)), b.Sub(Int32(b, y), Int32(b, y_zero))});
  }
  return b.Op("MatMulInteger", {x, y, x_zero, y_zero});
}

// A range need not hold 0, but a zero point is a byte. So the offset is a zero point less a rest,
// which the product makes up for.
struct Factor {
  Factor(NodeContext& node, int64_t index)
      : levels(LevelsInput(node, index, {DType::kUInt8})),
        range(LevelRange::Of(node, 2 + 2 * index, DType::kUInt8)),
        offset(range.Offset(node.builder())) {
    Builder& b = node.builder();
    // TensorFlow pads an image with this byte.
    Value* byte = b.Binary("Mod", b.Max(offset, 0), 256);
    zero = b.Cast(byte, DType::kUInt8);
    rest = b.Sub(byte, offset);
  }

  Value* Centred(Builder& b) const { return b.Sub(Int32(b, levels), offset); }
  bool has_rest() const { return ConstantScalar(rest) != 0; }

  Value* levels;
  LevelRange range;
  Value* offset;
  Value* zero = nullptr;
  Value* rest = nullptr;
};

Values WithProductRange(Builder& b, Value* product, const Factor& x, const Factor& y) {
  Value* step = b.Mul(x.range.Step(b), y.range.Step(b));
  return {product, b.Mul(step, -0x1p31), b.Mul(step, 0x1p31)};
}

// Leaves out what the rest of `x` adds: that rest times the sums of the columns of `y`.
Value* ProductWithoutLeftRest(NodeContext& node, const Factor& x, const Factor& y) {
  Builder& b = node.builder();
  Value* product = ProductOfBytes(node, x.levels, x.zero, y.levels, y.zero);
  if (!y.has_rest()) return product;
  Value* ones =
      b.Expand(b.Scalar(DType::kUInt8, 1), b.Concat({b.Sizes(y.levels, {0}), b.Vector({1})}));
  Value* sums = ProductOfBytes(node, x.levels, x.zero, ones, b.Scalar(DType::kUInt8, 0));
  return b.Add(product, b.Mul(sums, y.rest));
}

// The sums of the levels less their offset.
Value* CentredSums(Builder& b, const Factor& y, int64_t axis) {
  return b.Sub(b.Reduce("ReduceSum", Int32(b, y.levels), {axis}, false),
               b.Mul(Int32(b, b.Sizes(y.levels, {axis})), y.offset));
}

Values QuantizedMatMul(NodeContext& node) {
  Builder& b = node.builder();
  node.input_of_rank(0, 2);
  node.input_of_rank(1, 2);
  Factor x(node, 0);
  Factor y(node, 1);
  if (node.attr<bool>("transpose_a")) x.levels = b.Transpose(x.levels, {1, 0});
  if (node.attr<bool>("transpose_b")) y.levels = b.Transpose(y.levels, {1, 0});
  Value* product = ProductWithoutLeftRest(node, x, y);
  if (x.has_rest()) product = b.Add(product, b.Mul(CentredSums(b, y, 0), x.rest));
  return WithProductRange(b, product, x, y);
}

// Unlike Conv2D, this kernel splits what the windows leave over between both ends.
AxisWindows CentredWindows(Builder& b, const Window& window, Value* image, int64_t i) {
  AxisWindows along = WindowsAlong(b, window, b.ShapeOf(image), i);
  Value* covered = b.Add(b.Mul(b.Sub(along.count, 1), along.stride), along.kernel);
  along.before = b.Div(b.Add(b.Sub(covered, along.size), window.same ? 0 : 1), 2);
  return along;
}

// [rows, columns, outputs]: the sum of the weights that meet the rest of the image's offset. With a
// negative offset, those in the padding don't.
Value* WeightsMeetingRest(Builder& b, const Factor& image, const Factor& filter,
                          const std::vector<AxisWindows>& windows) {
  Value* sums = CentredSums(b, filter, 2);
  Value* in_padding = Int32(b, b.Less(0, image.offset));
  const auto counted = [&](const AxisWindows& along) {
    Value* ones = b.Expand(b.Scalar(DType::kInt32, 1), along.size);
    return GatherOrFill(b, ones, along.Positions(b), 0, in_padding);
  };
  sums = b.Transpose(b.Op("MatMul", {counted(windows[1]), sums}), {1, 0, 2});
  return b.Transpose(b.Op("MatMul", {counted(windows[0]), sums}), {1, 0, 2});
}

Values QuantizedConv2D(NodeContext& node) {
  Builder& b = node.builder();
  const std::optional<Ints> sizes = StaticSizes(node.input_of_rank(1, 4)->type.shape);
  if (!sizes) Fail(ErrorKind::kNotStatic, "the shape of its filter must be known");
  if (ElementCount(*sizes) == 0) FailInvalid("its filter is empty");
  b.Refine(node.input(0), Dims{Dim(), Dim(), Dim(), (*sizes)[2]});
  const Window window(node, {(*sizes)[0], (*sizes)[1]}, node.attr<Ints>("strides"));
  if (window.IsDilated()) FailUnsupported("TensorFlow's own kernel takes no dilations");
  const Factor image(node, 0);
  const Factor filter(node, 1);
  const std::vector<AxisWindows> windows = {CentredWindows(b, window, image.levels, 0),
                                            CentredWindows(b, window, image.levels, 1)};
  const int64_t depth = ElementCount(*sizes) / (*sizes)[3];
  Factor patches = image;
  if (window.kernel != Ints{1, 1} || window.strides != Ints{1, 1}) {
    Value* all = FilledPatches(b, image.levels, windows, image.zero);
    patches.levels = b.Reshape(all, b.Concat({b.Sizes(all, {0, 1, 2}), b.Vector({depth})}));
  }
  Factor matrix = filter;
  matrix.levels = b.Reshape(filter.levels, Ints{depth, (*sizes)[3]});
  Value* product = ProductWithoutLeftRest(node, patches, matrix);
  if (image.has_rest()) {
    Value* sums =
        window.same ? WeightsMeetingRest(b, image, filter, windows) : CentredSums(b, matrix, 0);
    product = b.Refine(b.Add(product, b.Mul(sums, image.rest)), product->type.shape);
  }
  return WithProductRange(b, product, image, filter);
}

Values QuantizedMul(NodeContext& node) {
  Builder& b = node.builder();
  const Factor x(node, 0);
  const Factor y(node, 1);
  return WithProductRange(b, b.Mul(x.Centred(b), y.Centred(b)), x, y);
}

}  // namespace

void RegisterByteProducts(Registry& registry) {
  registry.Add("QuantizedConv2D", QuantizedConv2D);
  registry.Limit("QuantizedConv2D", "the filter's shape must be static");
  registry.Add("QuantizedMatMul", QuantizedMatMul);
  registry.Add("QuantizedMul", QuantizedMul);
  registry.Limit({"QuantizedConv2D", "QuantizedMatMul", "QuantizedMul"}, "only quint8 operands");
}

}  // namespace tf2onnx
