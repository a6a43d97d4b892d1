// ScaleAndTranslate, which tf.image.resize uses to antialias and for its wider kernels.
#include <limits>
#include <numbers>

#include "absl/strings/ascii.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/image/image_sampling.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// The weight of a pixel, by its distance from the sample.
struct Kernel {
  double radius;
  std::function<Value*(Builder&, Value*)> weight;
};

Kernel Lanczos(double radius) {
  return {radius, [radius](Builder& b, Value* x) {
            Value* angle = b.Mul(x, std::numbers::pi);
            Value* sine = b.Mul(b.Op("Sin", {angle}), radius);
            Value* wave = b.Mul(sine, b.Op("Sin", {b.Div(angle, radius)}));
            Value* weight = b.Where(b.Less(x, 1e-3), 1, b.Div(wave, b.Mul(angle, angle)));
            return b.Where(b.Less(radius, x), 0, weight);
          }};
}

// One polynomial up to a distance of 1 and another up to 2, constant term first.
Kernel Cubic(const std::vector<double>& inner, const std::vector<double>& outer) {
  return {2, [inner, outer](Builder& b, Value* x) {
            Value* far = b.Where(b.Less(x, 2), Polynomial(b, x, outer), 0);
            return b.Where(b.Less(x, 1), Polynomial(b, x, inner), far);
          }};
}

Value* Gaussian(Builder& b, Value* x) {
  return b.Where(b.Less(x, 1.5), b.Op("Exp", {b.Mul(b.Mul(x, x), -2)}), 0);
}

Value* Box(Builder& b, Value* x) { return b.Where(b.Equal(x, 0.5), 0.5, Float(b, b.Less(x, 0.5))); }

Kernel KernelNamed(const std::string& name) {
  if (name == "lanczos1") return Lanczos(1);
  if (name == "lanczos3") return Lanczos(3);
  if (name == "lanczos5") return Lanczos(5);
  if (name == "gaussian") return {1.5, Gaussian};
  if (name == "box") return {1, Box};
  if (name == "triangle") return {1, [](Builder& b, Value* x) { return b.Max(b.Sub(1, x), 0); }};
  if (name == "keyscubic") return Cubic({1, 0, -2.5, 1.5}, {2, -4, 2.5, -0.5});
  if (name == "mitchellcubic") {
    return Cubic({8.0 / 9, 0, -2, 7.0 / 6}, {16.0 / 9, -10.0 / 3, 2, -7.0 / 18});
  }
  FailInvalid("its kernel_type can't be ", name);
}

Taps TapsAlong(NodeContext& node, const Kernel& kernel, int64_t axis) {
  Builder& b = node.builder();
  const auto argument = [&](int64_t input) {
    return b.Gather(b.Refine(node.input(input), Dims{2}), b.Vector({axis - 1}));
  };
  Value* length = LengthAlong(b, node.input(0), axis);
  Value* step = b.Op("Reciprocal", {argument(2)});
  Value* pixels = b.Unsqueeze(Float(b, b.Iota(argument(1))), {1});
  Value* centres = b.Sub(b.Mul(b.Add(pixels, 0.5), step), b.Mul(step, argument(3)));

  Value* stretch = node.attr<bool>("antialias") ? b.Max(step, 1) : b.Scalar(DType::kFloat32, 1);
  Value* reach = b.Mul(stretch, kernel.radius);
  Value* first = Clamp(b, b.Op("Ceil", {b.Sub(b.Sub(centres, reach), 0.5)}), length);
  Value* last = Clamp(b, b.Op("Floor", {b.Sub(b.Add(centres, reach), 0.5)}), length);
  Value* tap_count = b.Min(b.Add(b.Mul(b.Op("Ceil", {reach}), 2), 1), length);
  Value* positions = b.Add(first, Float(b, b.Iota(tap_count)));

  Value* offsets = b.Sub(b.Add(positions, 0.5), centres);
  Value* weights = kernel.weight(b, b.Op("Abs", {b.Mul(offsets, b.Op("Reciprocal", {stretch}))}));
  weights = b.Where(b.Less(last, positions), 0, weights);
  Value* total = b.Reduce("ReduceSum", weights, {1}, true);
  constexpr double kLeastTotal = 1000.0 * std::numeric_limits<float>::min();
  Value* is_outside = b.Or(b.Less(centres, 0), b.Less(length, centres));
  Value* is_blank = b.Or(is_outside, b.Less(b.Op("Abs", {total}), kLeastTotal));
  return {positions, b.Where(is_blank, 0, b.Div(weights, total))};
}

Value* ScaleAndTranslate(NodeContext& node) {
  Builder& b = node.builder();
  const Kernel kernel = KernelNamed(absl::AsciiStrToLower(node.attr<std::string>("kernel_type")));
  Value* x = Float(b, node.input_of_rank(0, 4));
  for (const int64_t axis : {1, 2}) {
    x = ApplyTaps(b, x, axis, TapsAlong(node, kernel, axis));
    b.RefineAxis(x, axis, ElementsOf(b.Int64(node.input(1)))->at(axis - 1));
  }
  return x;
}

Value* ScaleAndTranslateGrad(NodeContext& node) {
  Builder& b = node.builder();
  const Kernel kernel = KernelNamed(absl::AsciiStrToLower(node.attr<std::string>("kernel_type")));
  Value* gradient = node.input_of_rank(0, 4);
  Value* images = node.input_of_rank(1, 4);
  NodeContext forward =
      node.With({images, b.Sizes(gradient, {1, 2}), node.input(2), node.input(3)}, b);
  for (const int64_t axis : {1, 2}) {
    gradient = ReverseTaps(node, gradient, images, axis, TapsAlong(forward, kernel, axis));
  }
  return gradient;
}

}  // namespace

void RegisterFilteredResizes(Registry& registry) {
  registry.Add("ScaleAndTranslate", ScaleAndTranslate);
  registry.Add("ScaleAndTranslateGrad", ScaleAndTranslateGrad);
}

}  // namespace tf2onnx
