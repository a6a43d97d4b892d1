#include "handlers/keras/functions/windows.h"

#include "absl/strings/ascii.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"

namespace tf2onnx::functions {
namespace {

Ints KernelSize(const Value* kernel, const Value* x) {
  if (kernel->rank() != x->rank() || x->rank() < 3)
    FailInvalid("its kernel must have the rank of its input");
  Ints size;
  for (int64_t axis = 0; axis < kernel->rank() - 2; ++axis) size.push_back(FixedSize(kernel, axis));
  return size;
}

int64_t ChannelCount(const Value* x, const KerasJson& settings) {
  return FixedSize(x, MemberOrNull(settings, "data_format") == "channels_first" ? 1 : -1);
}

// The op's settings of these names, as a layer's. Those that are None are left out.
KerasJson WindowSettings(LayerCall& call, const Value* x,
                         std::initializer_list<const char*> sizes) {
  RequireRank(x, 3);
  KerasJson settings = {{"data_format", call.setting("data_format").text("channels_last")}};
  if (const Argument padding = call.setting("padding"); !padding.is_none())
    settings["padding"] = absl::AsciiStrToLower(padding.text());
  for (const char* name : sizes) {
    if (const Argument size = call.setting(name); !size.is_none())
      settings[name] = size.integers(x->rank() - 2, 1);
  }
  return settings;
}

Value* ConvolutionOp(LayerCall& call) {
  Value* x = call.argument(0, "inputs").tensor();
  KerasJson settings = WindowSettings(call, x, {"strides", "dilation_rate", "output_padding"});
  if (call.op() == "ops.SeparableConv") {
    return SeparablyConvolved(call, x, InTypeOf(call, call.argument(1, "depthwise_kernel"), x),
                              InTypeOf(call, call.argument(2, "pointwise_kernel"), x), settings);
  }
  Value* kernel = InTypeOf(call, call.argument(1, "kernel"), x);
  if (call.op() == "ops.Conv") return ConvolvedAsLayer(call, x, kernel, settings);
  if (call.op() == "ops.DepthwiseConv")
    return SeparablyConvolved(call, x, kernel, nullptr, settings);
  settings["kernel_size"] = KernelSize(kernel, x);
  settings["filters"] = FixedSize(kernel, -2);
  return AsLayer(call, LayerForRank("Conv", x) + "Transpose", x, settings, {{"kernel", kernel}});
}

Value* PoolOp(LayerCall& call) {
  Value* x = call.argument(0, "inputs").tensor();
  return AsLayer(call, LayerForRank(ClassOf(call) + "ing", x), x,
                 WindowSettings(call, x, {"pool_size", "strides", "output_size"}));
}

}  // namespace

std::string LayerForRank(std::string_view stem, const Value* x) {
  if (x->rank() < 3 || x->rank() > 5) FailUnsupported("its input must have rank 3, 4 or 5");
  return absl::StrCat(stem, x->rank() - 2, "D");
}

Value* ConvolvedAsLayer(const LayerCall& call, Value* x, Value* kernel, KerasJson settings) {
  settings["kernel_size"] = KernelSize(kernel, x);
  settings["filters"] = FixedSize(kernel, -1);
  settings["groups"] = ChannelCount(x, settings) / std::max<int64_t>(FixedSize(kernel, -2), 1);
  return AsLayer(call, LayerForRank("Conv", x), x, std::move(settings), {{"kernel", kernel}});
}

Value* SeparablyConvolved(const LayerCall& call, Value* x, Value* depthwise, Value* pointwise,
                          KerasJson settings) {
  settings["kernel_size"] = KernelSize(depthwise, x);
  settings["depth_multiplier"] = FixedSize(depthwise, -1);
  if (pointwise == nullptr)
    return AsLayer(call, LayerForRank("DepthwiseConv", x), x, std::move(settings),
                   {{"depthwise_kernel", depthwise}});
  settings["filters"] = FixedSize(pointwise, -1);
  return AsLayer(call, LayerForRank("SeparableConv", x), x, std::move(settings),
                 {{"depthwise_kernel", depthwise}, {"pointwise_kernel", pointwise}});
}

void RegisterWindows(Registry& registry) {
  AddLayer(registry,
           {"ops.AdaptiveAveragePool", "ops.AdaptiveMaxPool", "ops.AveragePool", "ops.MaxPool"},
           PoolOp);
  AddLayer(registry, {"ops.Conv", "ops.ConvTranspose", "ops.DepthwiseConv", "ops.SeparableConv"},
           ConvolutionOp);
}

}  // namespace tf2onnx::functions
