#include "handlers/tensorflow/image/image_sampling.h"

#include "ir/axes.h"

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

}  // namespace tf2onnx
