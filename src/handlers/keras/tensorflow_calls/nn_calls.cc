// tf.nn: activations with parameters, convolutions, pools and losses.

#include "absl/strings/ascii.h"
#include "handlers/keras/activations.h"
#include "handlers/keras/functions/losses.h"
#include "handlers/keras/functions/normalizing.h"
#include "handlers/keras/functions/windows.h"
#include "handlers/keras/tensorflow_calls/arguments.h"
#include "handlers/tensorflow_step.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx::functions {
namespace {

bool SaysChannelsFirst(LayerCall& call) {
  return Named(call, "data_format").text("NHWC").starts_with("NC");
}

// TensorFlow takes one number, one for each spatial axis, or one for every axis.
Ints SpatialSizes(LayerCall& call, const Argument& given, const Value* x) {
  const int64_t count = x->rank() - 2;
  Ints sizes = given.is_none() ? Ints{1} : given.integers();
  if (sizes.size() == 1) sizes.resize(count, sizes[0]);
  if (std::ssize(sizes) == count) return sizes;
  const int64_t channels = SaysChannelsFirst(call) ? 1 : count + 1;
  if (std::ssize(sizes) != x->rank() || sizes[0] != 1 || sizes[channels] != 1)
    given.Reject("1 for the batch and the channels");
  sizes.erase(sizes.begin() + channels);
  sizes.erase(sizes.begin());
  return sizes;
}

KerasJson AsLayerSettings(LayerCall& call, const Value* x) {
  RequireRank(x, 3);
  return {{"data_format", SaysChannelsFirst(call) ? "channels_first" : "channels_last"},
          {"padding", absl::AsciiStrToLower(Named(call, "padding").one_of({"VALID", "SAME"}))},
          {"strides", SpatialSizes(call, Named(call, "strides", "stride"), x)}};
}

Value* ConvolutionCall(LayerCall& call, Value* x) {
  call.Ignore({"use_cudnn_on_gpu"});
  KerasJson settings = AsLayerSettings(call, x);
  const bool is_depthwise = call.op().ends_with("depthwise_conv2d");
  settings["dilation_rate"] =
      SpatialSizes(call, Named(call, "dilations", is_depthwise ? "rate" : "dilation_rate"), x);
  Value* kernel = InTypeOf(call, Named(call, "filters", "filter"), x);
  return is_depthwise ? SeparablyConvolved(call, x, kernel, nullptr, settings)
                      : ConvolvedAsLayer(call, x, kernel, settings);
}

Value* PoolCall(LayerCall& call, Value* x) {
  KerasJson settings = AsLayerSettings(call, x);
  settings["pool_size"] = SpatialSizes(call, Named(call, "ksize"), x);
  return AsLayer(
      call, LayerForRank(ClassOf(call).starts_with("max") ? "MaxPooling" : "AveragePooling", x), x,
      settings);
}

// For TensorFlow's own ops, which want a number for every axis of an image.
Ints ImageSizes(LayerCall& call, const char* name, const Value* x) {
  if (x->rank() != 4 || SaysChannelsFirst(call)) FailUnsupported("it takes only images in NHWC");
  return ForImage(SpatialSizes(call, Named(call, name), x));
}

Value* TransposedConvolutionCall(LayerCall& call, Value* x) {
  Value* shape = call.builder().Cast(NamedVector(call, "output_shape"), DType::kInt32);
  return call.Tf("Conv2DBackpropInput", {shape, InTypeOf(call, Named(call, "filters"), x), x},
                 {{"dilations", ImageSizes(call, "dilations", x)},
                  {"padding", Named(call, "padding").one_of({"SAME", "VALID"})},
                  {"strides", ImageSizes(call, "strides", x)}},
                 x->dtype());
}

Values PoolWithPositionsCall(LayerCall& call, Value* x) {
  return TensorFlowStep(call.node(), "MaxPoolWithArgmax", {x},
                        {{"include_batch_in_index", Named(call, "include_batch_in_index").flag()},
                         {"ksize", ImageSizes(call, "ksize", x)},
                         {"padding", Named(call, "padding").text()},
                         {"strides", ImageSizes(call, "strides", x)}},
                        {x->dtype(), Named(call, "output_dtype").dtype(DType::kInt64)});
}

Value* FakeQuantizationCall(LayerCall& call, Value* x) {
  const auto bound = [&](const char* name, int fallback) {
    return Named(call, name).is_none() ? call.builder().Scalar(DType::kFloat32, fallback)
                                       : InTypeOf(call, Named(call, name), x);
  };
  return call.Tf("FakeQuantWithMinMaxVars", {x, bound("min", -6), bound("max", 6)},
                 {{"narrow_range", Named(call, "narrow_range").flag()},
                  {"num_bits", Named(call, "num_bits").integer(8)}});
}

Value* BatchNormalizationCall(LayerCall& call, Value* x) {
  const auto optional = [&](const char* name) {
    return Named(call, name).is_none() ? nullptr : InTypeOf(call, Named(call, name), x);
  };
  return Standardized(
      call, x, {InTypeOf(call, Named(call, "mean"), x), InTypeOf(call, Named(call, "variance"), x)},
      optional("offset"), optional("scale"), Named(call, "variance_epsilon").number());
}

void AddActivationCalls(Registry& registry) {
  AddCall(registry,
          {"tf.nn.log_softmax", "tf.nn.softmax", "tf.compat.v1.nn.log_softmax",
           "tf.compat.v1.nn.softmax"},
          [](LayerCall& call, Value* x) {
            return SoftmaxOver(call, ClassOf(call) == "softmax" ? "Softmax" : "LogSoftmax", x,
                               {NormalizeAxis(Named(call, "axis", "dim").integer(-1), x->rank())});
          });
  AddCall(registry, "tf.nn.gelu", [](LayerCall& call, Value* x) {
    return GeluAtOpset(call.builder(), x, !Named(call, "approximate").flag(), call.node().opset());
  });
  AddCall(registry, "tf.nn.leaky_relu", [](LayerCall& call, Value* x) {
    return Rectified(call, IsFloat(x->dtype()) ? x : CastTo(call, x, DType::kFloat32),
                     Named(call, "alpha").number(0.2), kInfinity, 0);
  });
  AddCall(registry, "tf.nn.silu", [](LayerCall& call, Value* x) {
    Builder& b = call.builder();
    const double beta = Named(call, "beta").number(1);
    return b.Mul(x, call.Tf("Sigmoid", {beta == 1 ? x : b.Mul(x, beta)}));
  });
}

}  // namespace

void RegisterNnCalls(Registry& registry) {
  AddActivationCalls(registry);
  const OpNames convolutions = {"tf.nn.conv1d",
                                "tf.nn.conv2d",
                                "tf.nn.conv3d",
                                "tf.nn.convolution",
                                "tf.nn.depthwise_conv2d",
                                "tf.compat.v1.nn.conv1d",
                                "tf.compat.v1.nn.conv2d",
                                "tf.compat.v1.nn.convolution",
                                "tf.compat.v1.nn.depthwise_conv2d"};
  const OpNames pools = {"tf.nn.avg_pool",          "tf.nn.avg_pool1d", "tf.nn.avg_pool2d",
                         "tf.nn.avg_pool3d",        "tf.nn.max_pool",   "tf.nn.max_pool1d",
                         "tf.nn.max_pool2d",        "tf.nn.max_pool3d", "tf.compat.v1.nn.avg_pool",
                         "tf.compat.v1.nn.max_pool"};
  AddCall(registry, convolutions, ConvolutionCall);
  AddCall(registry, pools, PoolCall);
  registry.Limit(convolutions, "the padding SAME or VALID");
  registry.Limit(pools, "the padding SAME or VALID; only over spatial axes");
  AddCall(registry, "tf.nn.conv2d_transpose", TransposedConvolutionCall);
  AddCall(registry, "tf.nn.max_pool_with_argmax", PoolWithPositionsCall);
  registry.Limit({"tf.nn.conv2d_transpose", "tf.nn.max_pool_with_argmax"}, "NHWC");
  AddCall(registry,
          {"tf.quantization.fake_quant_with_min_max_args",
           "tf.quantization.fake_quant_with_min_max_vars"},
          FakeQuantizationCall);
  AddCall(registry, "tf.space_to_batch_nd", [](LayerCall& call, Value* x) {
    return call.Tf("SpaceToBatchND",
                   {x, Named(call, "block_shape").tensor(), Named(call, "paddings").tensor()});
  });
  AddCall(registry, "tf.compat.v1.batch_to_space_nd", [](LayerCall& call, Value* x) {
    return call.Tf("BatchToSpaceND",
                   {x, Named(call, "block_shape").tensor(), Named(call, "crops").tensor()});
  });
  AddCall(registry, "tf.nn.batch_normalization", BatchNormalizationCall);
  AddCall(registry, "tf.nn.bias_add", [](LayerCall& call, Value* x) {
    return call.Tf("BiasAdd", {x, InTypeOf(call, Named(call, "bias"), x)},
                   {{"data_format", std::string(SaysChannelsFirst(call) ? "NCHW" : "NHWC")}});
  });
  AddCall(registry,
          {"tf.nn.depth_to_space", "tf.nn.space_to_depth", "tf.compat.v1.nn.depth_to_space",
           "tf.compat.v1.nn.space_to_depth"},
          [](LayerCall& call, Value* x) {
            return call.Tf(call.op().ends_with("space") ? "DepthToSpace" : "SpaceToDepth", {x},
                           {{"block_size", Named(call, "block_size").integer()},
                            {"data_format", Named(call, "data_format").text("NHWC")}});
          });
  AddCall(registry, "tf.nn.local_response_normalization", [](LayerCall& call, Value* x) {
    const auto number = [&](const char* name, double fallback) {
      return static_cast<float>(Named(call, name).number(fallback));
    };
    return call.Tf("LRN", {x},
                   {{"alpha", number("alpha", 1)},
                    {"beta", number("beta", 0.5)},
                    {"bias", number("bias", 1)},
                    {"depth_radius", Named(call, "depth_radius").integer(5)}});
  });
  AddLayer(registry,
           {"tf.nn.sigmoid_cross_entropy_with_logits",
            "tf.compat.v1.nn.sigmoid_cross_entropy_with_logits"},
           [](LayerCall& call) {
             const Values x = Alike(call, {call.argument(0, "labels"), Named(call, "logits")});
             return SigmoidCrossEntropy(call, x[0], x[1]);
           });
  AddLayer(registry,
           {"tf.nn.softmax_cross_entropy_with_logits",
            "tf.compat.v1.nn.softmax_cross_entropy_with_logits_v2"},
           [](LayerCall& call) {
             Value* logits = Named(call, "logits").tensor();
             return SoftmaxCrossEntropy(
                 call, InTypeOf(call, call.argument(0, "labels"), logits), logits,
                 NormalizeAxis(Named(call, "axis", "dim").integer(-1), logits->rank()));
           });
}

}  // namespace tf2onnx::functions
