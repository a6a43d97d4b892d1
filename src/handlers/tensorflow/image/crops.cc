// CropAndResize. ONNX's RoiAlign samples other positions, and treats the edges differently.
#include "handlers/registry.h"
#include "handlers/tensorflow/image/image_sampling.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// Where the crops sample one axis of the image, shaped to broadcast to [boxes, height, width].
struct Samples {
  Value* positions;
  Value* is_outside;
};

Samples SamplesAlong(Builder& b, Value* images, Value* boxes, Value* crop_size, int64_t axis) {
  Value* length = LengthAlong(b, images, axis);
  Value* last = b.Sub(length, 1);
  Value* from = b.Slice(boxes, 1, axis - 1, axis);
  Value* to = b.Slice(boxes, 1, axis + 1, axis + 2);
  Value* count = b.Gather(crop_size, b.Vector({axis - 1}));
  Value* gaps = b.Sub(Float(b, count), 1);
  Value* step = b.Div(b.Mul(b.Sub(to, from), last), b.Max(gaps, 1));
  // A single sample lies in the middle.
  Value* first = b.Mul(b.Where(b.Less(0, gaps), from, b.Mul(b.Add(from, to), 0.5)), last);
  Value* positions = b.Unsqueeze(b.Add(first, b.Mul(Float(b, b.Iota(count)), step)), {3 - axis});
  return {Clamp(b, positions, length), b.Or(b.Less(positions, 0), b.Less(last, positions))};
}

template <typename Read>
Value* Interpolate(Builder& b, Value* positions, Read read) {
  Value* below = b.Op("Floor", {positions});
  Value* start = read(below);
  Value* rise = b.Sub(read(b.Op("Ceil", {positions})), start);
  return b.Add(start, b.Mul(rise, b.Unsqueeze(b.Sub(positions, below), {3})));
}

Value* CropAndResize(NodeContext& node) {
  Builder& b = node.builder();
  const auto& method = node.attr<std::string>("method");
  if (method != "bilinear" && method != "nearest") FailInvalid("its method can't be ", method);
  Value* images = node.input_of_rank(0, 4);
  Value* boxes = b.Refine(node.input(1), Dims{Dim(), 4});
  Value* image_numbers = b.Unsqueeze(node.input_of_rank(2, 1), {1, 2});
  Value* size = b.Int64(b.Refine(node.input(3), Dims{2}));
  const Samples y = SamplesAlong(b, images, boxes, size, 1);
  const Samples x = SamplesAlong(b, images, boxes, size, 2);

  const auto read = [&](Value* rows, Value* columns) {
    return Float(b, ReadPixels(b, images, image_numbers, rows, columns));
  };
  const auto read_rows = [&](Value* rows) {
    return Interpolate(b, x.positions, [&](Value* columns) { return read(rows, columns); });
  };
  Value* crops = method == "bilinear"
                     ? Interpolate(b, y.positions, read_rows)
                     : read(RoundHalfUpExactly(b, y.positions), RoundHalfUpExactly(b, x.positions));
  Value* is_outside = b.Unsqueeze(b.Or(y.is_outside, x.is_outside), {3});
  const Dims known = *ElementsOf(size);
  return b.Refine(b.Where(is_outside, node.attr<float>("extrapolation_value"), crops),
                  Dims{boxes->dim(0), known[0], known[1], images->dim(3)});
}

}  // namespace

void RegisterCrops(Registry& registry) { registry.Add("CropAndResize", CropAndResize); }

}  // namespace tf2onnx
