#include "handlers/tensorflow/image/image_sampling.h"

#include <utility>

#include "handlers/tensorflow/common/scattered_writes.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {

Value* LengthAlong(Builder& b, Value* image, int64_t axis) {
  return Float(b, b.Sizes(image, {axis}));
}

Value* Clamp(Builder& b, Value* positions, Value* length) {
  return b.Min(b.Max(positions, 0), b.Sub(length, 1));
}

Value* ReadPixels(Builder& b, Value* images, Value* image_numbers, Value* rows, Value* columns) {
  Value* lines = b.Add(b.Mul(b.Int64(image_numbers), b.Sizes(images, {1})), b.Int64(rows));
  Value* places = b.Add(b.Mul(lines, b.Sizes(images, {2})), b.Int64(columns));
  Value* pixels = b.RefineAxis(b.Op("Flatten", {images}, {{"axis", 3}}), 1, images->dim(3));
  return b.Gather(pixels, places);
}

Value* ApplyTaps(Builder& b, Value* images, int64_t axis, const Taps& taps) {
  Value* inside = b.Int64(Clamp(b, taps.positions, LengthAlong(b, images, axis)));
  Value* weights = b.Unsqueeze(taps.weights, Iota(2, 5 - axis));
  return b.Reduce("ReduceSum", b.Mul(b.Gather(images, inside, axis), weights), {axis + 1}, false);
}

Value* ReverseTaps(NodeContext& node, Value* gradient, Value* images, int64_t axis,
                   const Taps& taps) {
  Builder& b = node.builder();
  Ints to_front = Iota(0, 4);
  std::swap(to_front[0], to_front[axis]);
  Value* lines = b.Transpose(gradient, to_front);
  Value* weights = b.Unsqueeze(b.Cast(taps.weights, lines->dtype()), {2, 3, 4});
  Value* targets = b.Int64(Clamp(b, taps.positions, LengthAlong(b, images, axis)));
  const Writes writes = {AsCoordinates(b, {AsRows(b, targets, 2)}),
                         AsRows(b, b.Mul(b.Unsqueeze(lines, {1}), weights), 2)};
  Value* zeros = b.Expand(b.Scalar(lines->dtype(), 0),
                          b.Concat({b.Sizes(images, {axis}), RowShape(b, lines)}));
  return b.Transpose(Scatter(node, zeros, writes, Combiner::kAdd), to_front);
}

}  // namespace tf2onnx
