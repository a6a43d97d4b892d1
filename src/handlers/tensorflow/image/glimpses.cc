// A window of each image at an offset of its own. Noise fills what lies outside the image.
#include "handlers/registry.h"
#include "handlers/tensorflow/image/image_sampling.h"
#include "ir/match.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// [batch, 2]: the first row and column of each glimpse, before they are truncated.
Value* GlimpseCorners(NodeContext& node, Value* images, Value* size) {
  Builder& b = node.builder();
  const bool is_normalized = node.attr<bool>("normalized");
  const bool is_centred = node.attr<bool>("centered");
  const bool names_middle = node.op() == "ExtractGlimpse" || (is_normalized && is_centred);
  Value* lengths = Float(b, b.Sizes(images, {1, 2}));
  Value* corners = b.Refine(node.input(2), Dims{images->dim(0), 2});
  if (is_normalized) corners = b.Mul(corners, lengths);
  if (is_centred)
    corners = b.Add(names_middle ? b.Mul(corners, 0.5) : corners, b.Mul(lengths, 0.5));
  return names_middle ? b.Sub(corners, b.Mul(Float(b, size), 0.5)) : corners;
}

// Uniform noise spans the values of its image. Gaussian noise imitates each channel.
Value* GlimpseNoise(NodeContext& node, Value* images, Value* shape) {
  Builder& b = node.builder();
  std::string kind = node.attr<std::string>("noise");
  const bool is_uniform = node.attr<bool>("uniform_noise");
  if (kind.empty()) kind = is_uniform ? "uniform" : "gaussian";
  if (!IsOneOf(kind, {"uniform", "gaussian", "zero"}) || (is_uniform && kind != "uniform")) {
    FailInvalid("its noise can't be '", kind, "'", is_uniform ? " with uniform_noise" : "");
  }
  if (kind == "zero") return b.Scalar(DType::kFloat32, 0);
  const Ints axes = kind == "uniform" ? Ints{1, 2, 3} : Ints{1, 2};
  Value* low = b.Reduce("ReduceMin", images, axes, true);
  Value* high = b.Reduce("ReduceMax", images, axes, true);
  Value* draws = node.LowerAs(Dialect::kTensorFlow,
                              kind == "uniform" ? "RandomUniform" : "RandomStandardNormal", {shape},
                              {{"dtype", DType::kFloat32}}, {DType::kFloat32})[0];
  if (kind == "uniform") return b.Add(low, b.Mul(draws, b.Sub(high, low)));
  Value* mean = b.Reduce("ReduceMean", images, axes, true);
  Value* centred = b.Sub(images, mean);
  Value* spread = b.Op("Sqrt", {b.Reduce("ReduceMean", b.Mul(centred, centred), axes, true)});
  return b.Max(b.Min(b.Add(mean, b.Mul(draws, spread)), high), low);
}

Value* ExtractGlimpse(NodeContext& node) {
  Builder& b = node.builder();
  Value* images = node.input_of_rank(0, 4);
  Value* size = b.Int64(b.Refine(node.input(1), Dims{2}));
  Value* corners = Float(b, b.Int64(GlimpseCorners(node, images, size)));
  Values nearest;
  Values is_inside;
  for (const int64_t axis : {1, 2}) {
    Value* steps = Float(b, b.Iota(b.Slice(size, 0, axis - 1, axis)));
    Value* positions = b.Unsqueeze(b.Add(b.Slice(corners, 1, axis - 1, axis), steps), {3 - axis});
    Value* length = LengthAlong(b, images, axis);
    nearest.push_back(Clamp(b, positions, length));
    is_inside.push_back(b.And(b.Less(-1, positions), b.Less(positions, length)));
  }
  Value* pixels =
      ReadPixels(b, images, b.Unsqueeze(RowNumbers(b, images), {1, 2}), nearest[0], nearest[1]);
  Value* shape = b.Concat({RowCount(b, images), size, b.Sizes(images, {3})});
  return b.Refine(b.Where(b.Unsqueeze(b.And(is_inside[0], is_inside[1]), {3}), pixels,
                          GlimpseNoise(node, images, shape)),
                  ElementsOf(shape));
}

}  // namespace

void RegisterGlimpses(Registry& registry) {
  registry.Add({"ExtractGlimpse", "ExtractGlimpseV2"}, ExtractGlimpse);
  registry.Limit({"ExtractGlimpse", "ExtractGlimpseV2"},
                 "random noise outside the image matches only in distribution");
}

}  // namespace tf2onnx
