// MediaPipe's operators that crop a part of an image by its landmarks, and map results back.

#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "ir/axes.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {
namespace {

void RequireSecondVersion(const NodeContext& node) {
  if (node.attr<int64_t>(kOperatorVersion) != 2) FailUnsupported("only its version 2 is supported");
}

Value* Floats(Builder& b, const Ints& shape, const std::vector<double>& values) {
  return b.Constant(Tensor::FromDoubles(DType::kFloat32, shape, values));
}

// The matrix from a pixel of the crop to a point of the image. The crop is turned by the line
// between two landmarks, and holds a subset of them.
Value* CropMatrix(NodeContext& node) {
  RequireSecondVersion(node);
  Builder& b = node.builder();
  Value* points = b.Slice(b.Reshape(FloatInput(node, 0, {1, Dim(), Dim()}), Ints{-1, 3}), 1, 0, 2);
  const auto point = [&](const char* name) {
    return b.Gather(points, b.Scalar(DType::kInt64, node.attr<int64_t>(name)));
  };
  Value* line = b.Sub(point("right_rotation_idx"), point("left_rotation_idx"));
  Value* slope = TensorFlowStep(node, "Atan2", {b.Slice(line, 0, 1, 2), b.Slice(line, 0, 0, 1)}, {},
                                {DType::kFloat32})[0];
  Value* angle = b.Sub(NumberOption(node, "target_rotation_radians", 0), slope);
  // A row times it is turned by the angle. It times a column turns that back.
  Value* turn = b.Add(b.Mul(b.Op("Cos", {angle}), Floats(b, {2, 2}, {1, 0, 0, 1})),
                      b.Mul(b.Op("Sin", {angle}), Floats(b, {2, 2}, {0, 1, -1, 0})));

  const Ints& subset = node.attr<Ints>("subset_idxs");
  if (subset.empty()) FailInvalid("its subset_idxs are empty");
  Value* turned = b.Op("MatMul", {b.Gather(points, b.Vector(subset)), turn});
  Value* high = b.Reduce("ReduceMax", turned, {0}, false);
  Value* low = b.Reduce("ReduceMin", turned, {0}, false);
  const auto width = static_cast<double>(CountOption(node, "output_width"));
  const auto height = static_cast<double>(CountOption(node, "output_height"));
  Value* steps = b.Mul(b.Sub(high, low), Floats(b, {2},
                                                {NumberOption(node, "scale_x") / width,
                                                 NumberOption(node, "scale_y") / height}));
  Value* corner =
      b.Sub(b.Mul(b.Add(high, low), 0.5), b.Mul(steps, Floats(b, {2}, {width / 2, height / 2})));
  Value* rows = b.Concat({b.Mul(turn, steps), Floats(b, {2, 1}, {0, 0}),
                          b.Op("MatMul", {turn, b.Unsqueeze(corner, {1})})},
                         1);
  return b.Unsqueeze(b.Concat({rows, Floats(b, {2, 4}, {0, 0, 1, 0, 0, 0, 0, 1})}), {0});
}

// Applies the node's 4 x 4 matrix to the (x, y) along the last axis.
Value* Transformed(const NodeContext& node, Value* points) {
  Builder& b = node.builder();
  Value* rows = b.Slice(b.Reshape(FloatInput(node, 1), Ints{4, 4}), 0, 0, 2);
  Value* linear = b.Transpose(b.Slice(rows, 1, 0, 2), {1, 0});
  return b.Add(b.Op("MatMul", {points, linear}), b.Gather(rows, b.Scalar(DType::kInt64, 3), 1));
}

Value* TransformedLandmarks(NodeContext& node) {
  RequireSecondVersion(node);
  Builder& b = node.builder();
  Value* landmarks = FloatInput(node, 0, {1, Dim(), Dim()});
  if (!landmarks->dim(2).Is(2) && !landmarks->dim(2).Is(3))
    FailInvalid("a landmark must have 2 or 3 coordinates");
  return b.Concat({Transformed(node, b.Slice(landmarks, 2, 0, 2)), b.Slice(landmarks, 2, 2, 3)}, 2);
}

// `points` are [batch, rows, columns, (x, y)]. A pixel outside the image counts as 0.
Value* Interpolated(Builder& b, Value* image, Value* points) {
  Value* last = b.Cast(b.Sizes(image, {2, 1}), DType::kFloat32);
  points = b.Min(b.Max(points, -1), last);
  Value* corner = b.Op("Floor", {points});
  Value* fraction = b.Sub(points, corner);
  // With a border of zeros, every corner has its three neighbours.
  image = b.Pad(image, b.Vector({0, 1, 1, 0, 0, 2, 2, 0}));
  Value* width = b.Sizes(image, {2});
  const auto coordinate = [&](Value* pairs, int64_t which) {
    return b.Slice(pairs, 3, which, which + 1);
  };
  Value* places = b.Int64(b.Add(corner, 1));
  Value* first_rows =
      b.Unsqueeze(b.Mul(b.Iota(b.Sizes(image, {0})), b.Sizes(image, {1})), {1, 2, 3});
  Value* offsets = b.Squeeze(
      b.Add(b.Mul(b.Add(first_rows, coordinate(places, 1)), width), coordinate(places, 0)), {3});
  Value* pixels = b.RefineAxis(b.Op("Flatten", {image}, {{"axis", 3}}), 1, image->dim(3));
  const auto between = [&](Value* from, Value* to, int64_t which) {
    return b.Add(from, b.Mul(b.Sub(to, from), coordinate(fraction, which)));
  };
  const auto along_row = [&](Value* left) {
    return between(b.Gather(pixels, left), b.Gather(pixels, b.Add(left, 1)), 0);
  };
  return between(along_row(offsets), along_row(b.Add(offsets, width)), 1);
}

// Here a point outside the centres of the image's pixels gives 0.
Value* TransformedImage(NodeContext& node) {
  RequireSecondVersion(node);
  Builder& b = node.builder();
  Value* image = FloatInput(node, 0, {1, Dim(), Dim(), Dim()});
  const Ints sizes = {CountOption(node, "output_width"), CountOption(node, "output_height")};
  Values centres;
  for (const int64_t which : {0, 1}) {
    Value* along = b.Add(b.Cast(b.Iota(b.Vector({sizes[which]})), DType::kFloat32), 0.5);
    centres.push_back(
        b.Expand(b.Unsqueeze(along, Iota(1, 2 + which)), b.Vector({1, sizes[1], sizes[0], 1})));
  }
  Value* points = b.Sub(Transformed(node, b.Concat(centres, 3)), 0.5);
  Value* last = b.Sub(b.Cast(b.Sizes(image, {2, 1}), DType::kFloat32), 1);
  Value* is_outside = b.Cast(b.Or(b.Less(points, 0), b.Less(last, points)), DType::kFloat32);
  return b.Where(b.Less(0, b.Reduce("ReduceMax", is_outside, {3}, true)), 0,
                 Interpolated(b, image, points));
}

Value* Resampled(NodeContext& node) {
  Value* image = FloatInput(node, 0, Dims(4));
  return Interpolated(node.builder(), image,
                      FloatInput(node, 1, {image->dim(0), image->dim(1), image->dim(2), 2}));
}

}  // namespace

void RegisterTfliteLandmarks(Registry& registry) {
  registry.Add("Landmarks2TransformMatrix", CropMatrix);
  registry.Add("Resampler", Resampled);
  registry.Add("TransformLandmarks", TransformedLandmarks);
  registry.Add("TransformTensorBilinear", TransformedImage);
  registry.Limit({"Landmarks2TransformMatrix", "TransformLandmarks", "TransformTensorBilinear"},
                 "version 2");
}

}  // namespace tf2onnx
