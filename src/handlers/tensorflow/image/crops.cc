// CropAndResize. ONNX's RoiAlign samples other positions, and treats the edges differently.
#include <utility>
#include <vector>

#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "handlers/tensorflow/image/image_sampling.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"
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

bool Interpolates(const NodeContext& node) {
  const auto& method = node.attr<std::string>("method");
  if (method != "bilinear" && method != "nearest") FailInvalid("its method can't be ", method);
  return method == "bilinear";
}

Value* CropAndResize(NodeContext& node) {
  Builder& b = node.builder();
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
  Value* crops = Interpolates(node)
                     ? Interpolate(b, y.positions, read_rows)
                     : read(RoundHalfUpExactly(b, y.positions), RoundHalfUpExactly(b, x.positions));
  Value* is_outside = b.Unsqueeze(b.Or(y.is_outside, x.is_outside), {3});
  const Dims known = *ElementsOf(size);
  return b.Refine(b.Where(is_outside, node.attr<float>("extrapolation_value"), crops),
                  Dims{boxes->dim(0), known[0], known[1], images->dim(3)});
}

// The whole positions that the samples read, each with its weight.
std::vector<std::pair<Value*, Value*>> ReadsOf(NodeContext& node, const Samples& samples) {
  Builder& b = node.builder();
  Value* positions = samples.positions;
  if (!Interpolates(node))
    return {{RoundHalfUpExactly(b, positions), b.Scalar(DType::kFloat32, 1)}};
  Value* below = b.Op("Floor", {positions});
  Value* fraction = b.Sub(positions, below);
  return {{below, b.Sub(1, fraction)}, {b.Op("Ceil", {positions}), fraction}};
}

Value* CropAndResizeGradImage(NodeContext& node) {
  Builder& b = node.builder();
  Value* gradient = node.input_of_rank(0, 4);
  Value* boxes = b.Refine(node.input(1), Dims{gradient->dim(0), 4});
  Value* image_numbers = b.Unsqueeze(b.Int64(node.input_of_rank(2, 1)), {1, 2});
  Value* images = b.Expand(b.Scalar(DType::kFloat32, 0), b.Refine(node.input(3), Dims{4}));
  const Samples y = SamplesAlong(b, images, boxes, b.Sizes(gradient, {1, 2}), 1);
  const Samples x = SamplesAlong(b, images, boxes, b.Sizes(gradient, {1, 2}), 2);
  gradient = b.Where(b.Unsqueeze(b.Or(y.is_outside, x.is_outside), {3}), 0, gradient);
  const auto per_sample = [&](Value* part) {
    return AsRows(b, b.Expand(b.Int64(part), b.Sizes(gradient, {0, 1, 2})), 3);
  };
  Values pixels;
  Values shares;
  for (const auto& [row, row_weight] : ReadsOf(node, y)) {
    for (const auto& [column, column_weight] : ReadsOf(node, x)) {
      pixels.push_back(
          AsCoordinates(b, {per_sample(image_numbers), per_sample(row), per_sample(column)}));
      Value* weight = b.Mul(row_weight, column_weight);
      shares.push_back(AsRows(b, b.Mul(gradient, b.Unsqueeze(weight, {weight->rank()})), 3));
    }
  }
  return b.Cast(Scatter(node, images, {b.Concat(pixels), b.Concat(shares)}, Combiner::kAdd),
                node.output_dtype());
}

}  // namespace

void RegisterCrops(Registry& registry) {
  registry.Add("CropAndResize", CropAndResize);
  registry.Add("CropAndResizeGradImage", CropAndResizeGradImage);
}

}  // namespace tf2onnx
