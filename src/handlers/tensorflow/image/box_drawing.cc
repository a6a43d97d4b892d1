// Draws the outlines of boxes into images. Later boxes cover earlier ones.
#include <array>

#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "handlers/tensorflow/image/image_sampling.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// [boxes, channels]. The boxes take turns through the given colours, or else TensorFlow's own.
Value* BoxColours(NodeContext& node, Value* images, Value* boxes) {
  Builder& b = node.builder();
  constexpr int64_t kUsualCount = 10;
  // clang-format off
  Value* colours = b.Constant(Tensor::FromDoubles(DType::kFloat32, {kUsualCount, 4}, {
      1, 1, 0, 1,       0, 0, 1, 1,     1, 0, 0, 1,     0, 1, 0, 1,   0.5, 0, 0.5, 1,
      0.5, 0.5, 0, 1,   0.5, 0, 0, 1,   0, 0, 0.5, 1,   0, 1, 1, 1,   1, 0, 1, 1}));
  // clang-format on
  const auto for_channels = [&](Value* x) {
    return b.Slice(x, b.Vector({0}), b.Sizes(images, {3}), {1});
  };
  // In grey images they are all white.
  colours = b.Where(b.Equal(b.Sizes(images, {3}), 1), 1, for_channels(colours));
  Value* count = b.Vector({kUsualCount});
  if (node.input_count() > 2) {
    Value* given = node.input_of_rank(2, 2);
    colours = b.Concat({for_channels(b.Pad(given, b.Vector({0, 0, 0, 4}))), colours});
    count = b.Where(b.Equal(RowCount(b, given), 0), count, RowCount(b, given));
  }
  Value* turns = b.Binary("Mod", b.Iota(b.Sizes(boxes, {1})), count);
  return b.Cast(b.Gather(colours, turns), images->dtype());
}

Value* DrawBoundingBoxes(NodeContext& node) {
  Builder& b = node.builder();
  Value* images = node.input_of_rank(0, 4);
  Value* boxes = b.Refine(node.input(1), Dims{images->dim(0), Dim(), 4});
  Value* corners = b.Int64(b.Mul(boxes, b.Sub(Float(b, b.Sizes(images, {1, 2, 1, 2})), 1)));
  const auto corner = [&](int64_t i) { return b.Slice(corners, 2, i, i + 1); };

  // [batch, boxes, points] for rows and for columns: the four lines, right across the image.
  std::array<Values, 2> lines;
  for (int64_t side = 0; side < 4; ++side) {
    const int64_t along = 1 - side % 2;
    Value* length = b.Sizes(images, {1 + along});
    Value* shape = b.Concat({b.Sizes(boxes, {0, 1}), length});
    lines[along].push_back(b.Expand(b.Iota(length), shape));
    lines[1 - along].push_back(b.Expand(corner(side), shape));
  }
  const Values points = {b.Concat(lines[0], 2), b.Concat(lines[1], 2)};
  Value* is_drawn = b.Scalar(DType::kBool, 1);
  for (const int64_t i : {0, 1}) {
    Value* is_off_box = b.Or(b.Less(points[i], corner(i)), b.Less(corner(i + 2), points[i]));
    Value* is_in_image = b.And(b.Less(-1, points[i]), b.Less(points[i], b.Sizes(images, {1 + i})));
    is_drawn = b.And(is_drawn, b.And(is_in_image, b.Not(is_off_box)));
  }
  Value* drawn = b.Transpose(b.Op("NonZero", {is_drawn}), {1, 0});
  const Writes writes = {
      AsCoordinates(b, {ColumnOf(b, drawn, 0), b.Op("GatherND", {points[0], drawn}),
                        b.Op("GatherND", {points[1], drawn})}),
      b.Gather(BoxColours(node, images, boxes), ColumnOf(b, drawn, 1))};
  return Scatter(node, images, writes, Combiner::kReplace);
}

}  // namespace

void RegisterBoxDrawing(Registry& registry) {
  registry.Add({"DrawBoundingBoxes", "DrawBoundingBoxesV2"}, DrawBoundingBoxes);
}

}  // namespace tf2onnx
