#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/quantized_operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

// TensorFlow's handler transposes the filter again. Left unfolded, the two Transposes become one.
Value* InTensorFlowsOrder(Builder& b, Value* filter, const Ints& perm) {
  return b
      .Raw("Transpose", {filter}, {{"perm", perm}}, {{filter->dtype(), Pick(filter->dims(), perm)}})
      ->output();
}

// Padding real numbers with 0 leaves them on their levels. Without the rounding after it, the Pad
// can become a part of the convolution.
Value* WithoutRoundingAfterPad(Value* x) {
  const Node* dequantize = MadeBy(x, "Dequantize");
  const Node* quantize = dequantize != nullptr ? MadeBy(dequantize->input(0), "Quantize") : nullptr;
  const Node* pad = quantize != nullptr ? MadeBy(quantize->input(0), "Pad") : nullptr;
  const Node* before = pad != nullptr ? MadeBy(pad->input(0), "Dequantize") : nullptr;
  const auto is_alike = [&](const Node* other) {
    return HasParameters(*other, dequantize->input(1), dequantize->input(2));
  };
  const bool stays = before != nullptr && pad->optional_input(2) == nullptr &&
                     pad->attributes.empty() && is_alike(before) && is_alike(quantize);
  return stays ? pad->output() : x;
}

// The filter is [outputs, height, width, inputs]. A depthwise one is [1, height, width, outputs].
Value* Convolution2d(NodeContext& node) {
  Builder& b = node.builder();
  const bool is_depthwise = node.op() == "DEPTHWISE_CONV_2D";
  Value* x = node.input_of_rank(0, 4);
  Value* filter = InTensorFlowsOrder(b, MarkedIfHybrid(node, node.input_of_rank(1, 4)),
                                     is_depthwise ? Ints{1, 2, 0, 3} : Ints{1, 2, 3, 0});
  if (is_depthwise && !x->dim(3).is_static())
    b.RefineAxis(x, 3, filter->dim(3).DividedExactlyBy(CountOption(node, "depth_multiplier")));
  Value* y = TensorFlowStep(node, "Conv2D", {WithoutRoundingAfterPad(x), filter},
                            WindowAttributes(node, "hw"), {FloatInput(node, 0)->dtype()})[0];
  return Finished(node, y, BiasOf(node, 2, 0));
}

Value* Convolution3d(NodeContext& node) {
  Value* x = FloatInput(node, 0);
  return Finished(node,
                  TensorFlowStep(node, "Conv3D", {x, node.input(1)}, WindowAttributes(node, "dhw"),
                                 {x->dtype()})[0],
                  BiasOf(node, 2, 0));
}

// The inputs are the result's shape, the filter, the data and the bias.
Value* TransposedLayer(NodeContext& node) {
  const bool is_3d = node.op() == "CONV_3D_TRANSPOSE";
  Value* x = FloatInput(node, 2);
  Value* filter = is_3d
                      ? node.input(1)
                      : InTensorFlowsOrder(node.builder(), node.input_of_rank(1, 4), {1, 2, 0, 3});
  Value* y = TensorFlowStep(node, is_3d ? "Conv3DBackpropInputV2" : "Conv2DBackpropInput",
                            {node.input(0), filter, x},
                            WindowAttributes(node, is_3d ? "dhw" : "hw"), {x->dtype()})[0];
  return Finished(node, y, BiasOf(node, 3, 2));
}

// MediaPipe's takes the data first, and finds the result's shape by itself.
Value* TransposedLayerWithBias(NodeContext& node) {
  constexpr int64_t kSame = 1;
  Builder& b = node.builder();
  const Ints options = StructOptions(node, 3);
  const Ints strides = {options[2], options[1]};
  if (std::ranges::min(strides) < 1) FailInvalid("its strides can't be ", ToString(strides));
  Value* x = FloatInput(node, 0, Dims(4));
  Value* filter = FloatInput(node, 1, Dims(4));
  Value* gaps = b.Sub(b.Sizes(x, {1, 2}), 1);
  Value* kernel = b.Sizes(filter, {1, 2});
  Value* cropped = b.Vector({0, 0});
  if (options[0] == kSame)
    cropped = b.Max(b.Sub(b.Sub(kernel, b.Binary("Mod", gaps, b.Vector(strides))), 1), 0);
  const std::optional<Ints> known = ConstantInts(cropped);
  const Ints crop = known.value_or(Ints{0, 0});
  const Ints pads = {crop[0] / 2, crop[1] / 2, crop[0] - crop[0] / 2, crop[1] - crop[1] / 2};
  Value* y =
      b.Op("ConvTranspose", {b.Transpose(x, ToChannelsFirst(4)), b.Transpose(filter, {3, 0, 1, 2})},
           {{"strides", strides}, {"pads", pads}});
  if (!known) {
    Value* begins = b.Div(cropped, 2);
    y = b.Slice(y, begins, b.Add(b.Sub(b.Sizes(y, {2, 3}), cropped), begins), {2, 3});
  }
  return Finished(node, b.Transpose(y, ToChannelsLast(4)), BiasOf(node, 2, 0));
}

}  // namespace

void RegisterTfliteConvolutions(Registry& registry) {
  registry.Add({"CONV_2D", "DEPTHWISE_CONV_2D"}, Convolution2d);
  registry.Add("CONV_3D", Convolution3d);
  registry.Add({"CONV_3D_TRANSPOSE", "TRANSPOSE_CONV"}, TransposedLayer);
  registry.Add("Convolution2DTransposeBias", TransposedLayerWithBias);
}

}  // namespace tf2onnx
