// Colour spaces and adjustments. The last axis holds the channels.
#include "handlers/registry.h"

namespace tf2onnx {
namespace {

// Splits an image into its three channels, each with a last axis of size 1.
Values Channels(Builder& b, Value* image) {
  if (image->has_rank()) b.RefineAxis(image, -1, 3);
  return b.MultiOp("Split", {image, b.Vector({1, 1, 1})}, {{"axis", ResolveAxis(-1, image)}}, 3);
}

struct Rgb {
  Rgb(Builder& b, Value* image)
      : channels(Channels(b, image)),
        highest(b.Max(b.Max(channels[0], channels[1]), channels[2])),
        lowest(b.Min(b.Min(channels[0], channels[1]), channels[2])),
        range(b.Sub(highest, lowest)) {}

  Values channels;
  Value* highest;
  Value* lowest;
  Value* range;
};

Value* Saturation(Builder& b, const Rgb& rgb) {
  return b.Where(b.Less(0, rgb.highest), b.Div(rgb.range, rgb.highest), 0);
}

// The hue as a fraction of the colour circle, from -1/6 to 5/6, with red at 0.
Value* Hue(Builder& b, const Rgb& rgb) {
  const Values& c = rgb.channels;
  Value* unit = b.Mul(b.Op("Reciprocal", {rgb.range}), 1.0 / 6);
  const auto near = [&](int primary) {
    return b.Add(b.Mul(b.Sub(c[(primary + 1) % 3], c[(primary + 2) % 3]), unit), primary / 3.0);
  };
  Value* hue = near(2);
  for (const int primary : {1, 0}) {
    hue = b.Where(b.Equal(c[primary], rgb.highest), near(primary), hue);
  }
  return b.Where(b.Less(0, rgb.range), hue, 0);
}

// The red, green and blue of the fully saturated colour, for a hue between 0 and 1.
Value* PureColor(Builder& b, Value* hue) {
  const auto row = [&](const Ints& values) {
    return b.Constant(Tensor::FromInts(hue->dtype(), {3}, values));
  };
  // The distance from cyan, green and blue, in sixths of the circle.
  Value* distance = b.Op("Abs", {b.Sub(b.Mul(hue, 6), row({3, 2, 4}))});
  return b.Clip(b.Add(b.Mul(distance, row({1, -1, -1})), row({-1, 2, 2})), 0, 1);
}

Value* RgbToHsv(NodeContext& node) {
  Builder& b = node.builder();
  const Rgb rgb(b, node.input(0));
  Value* hue = Hue(b, rgb);
  return b.Concat({b.Where(b.Less(hue, 0), b.Add(hue, 1), hue), Saturation(b, rgb), rgb.highest},
                  ResolveAxis(-1, hue));
}

Value* HsvToRgb(NodeContext& node) {
  Builder& b = node.builder();
  const Values hsv = Channels(b, node.input(0));
  Value* colored = b.Mul(hsv[1], PureColor(b, hsv[0]));
  return b.Mul(b.Add(b.Sub(1, hsv[1]), colored), hsv[2]);
}

Value* Amount(NodeContext& node) {
  return node.builder().Cast(node.input_of_rank(1, 0), node.input(0)->dtype());
}

Value* AdjustHue(NodeContext& node) {
  Builder& b = node.builder();
  const Rgb rgb(b, node.input(0));
  Value* hue = b.Add(Hue(b, rgb), Amount(node));
  return b.Add(b.Mul(PureColor(b, b.Sub(hue, b.Op("Floor", {hue}))), rgb.range), rgb.lowest);
}

// Hue and value don't change, so each channel's distance from the highest is scaled by one factor.
Value* AdjustSaturation(NodeContext& node) {
  Builder& b = node.builder();
  const Rgb rgb(b, node.input(0));
  Value* range = b.Mul(b.Clip(b.Mul(Saturation(b, rgb), Amount(node)), 0, 1), rgb.highest);
  Value* factor = b.Where(b.Less(0, rgb.range), b.Div(range, rgb.range), 0);
  return b.Add(b.Mul(b.Sub(node.input(0), rgb.highest), factor), rgb.highest);
}

Value* AdjustContrast(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* mean = b.Reduce("ReduceMean", x, {ResolveAxis(-3, x), ResolveAxis(-2, x)}, true);
  return b.Add(b.Mul(b.Sub(x, mean), Amount(node)), mean);
}

Value* AdjustContrastWithinBounds(NodeContext& node) {
  Builder& b = node.builder();
  NodeContext in_floats = node.With({b.Cast(node.input(0), DType::kFloat32), node.input(1)}, b);
  return b.Max(b.Min(AdjustContrast(in_floats), node.scalar_input(3)), node.scalar_input(2));
}

}  // namespace

void RegisterColors(Registry& registry) {
  registry.Add("AdjustContrast", AdjustContrastWithinBounds);
  registry.Add("AdjustContrastv2", AdjustContrast);
  registry.Add("AdjustHue", AdjustHue);
  registry.Add("AdjustSaturation", AdjustSaturation);
  registry.Add("HSVToRGB", HsvToRgb);
  registry.Add("RGBToHSV", RgbToHsv);
}

}  // namespace tf2onnx
