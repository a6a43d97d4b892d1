#include "handlers/registry.h"
#include "handlers/tensorflow/nn/window.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// Pads explicitly, in a way that affects neither the maximum nor the average.
Value* PoolWithRunTimePads(Builder& b, const Window& window, const std::string& op, Value* x) {
  Value* pads = window.RunTimePads(b, x);
  const auto pool = [&](Value* input, Value* fill) {
    return b.Op(op, {b.Pad(input, pads, fill)}, window.AttributesWithPads({}));
  };
  if (op == "MaxPool") return pool(x, NeutralOf(b, "ReduceMax", x->dtype()));
  Value* plane = b.Concat({b.Vector({1, 1}), b.Sizes(x, Iota(2, x->rank()))});
  return b.Div(pool(x, nullptr), pool(b.Expand(b.Scalar(x->dtype(), 1), plane), nullptr));
}

// The maximum of each group of channels. The input stays channels-last, so ONNX takes the channels
// for a spatial axis.
Value* PoolAcrossChannels(NodeContext& node, const Ints& sizes, const Ints& strides) {
  const int64_t group = sizes.back();
  if (sizes != Ints{1, 1, 1, group} || strides != sizes) {
    FailUnsupported("a window across the channels must equal its strides, and span no other axis");
  }
  Value* x = node.input_of_rank(0, 4);
  if (x->dim(3).is_static() && x->dim(3).value() % group != 0) {
    FailInvalid(x->dim(3).value(), " channels have no groups of ", group);
  }
  const Ints window = {1, group};
  return node.builder().Op("MaxPool", {x}, {{"kernel_shape", window}, {"strides", window}});
}

// Cuts the result to nothing where the input is shorter than the window. Only free sizes need this,
// as the builder rejects a static size that is too short.
Value* WithoutPartialWindows(Builder& b, const Window& window, Value* x, Value* y) {
  Ints axes;
  Ints margins;
  for (int64_t i = 0; i < window.size(); ++i) {
    const int64_t margin = window.kernel[i] - 1 - window.pads[i] - window.pads[window.size() + i];
    if (x->dim(2 + i).is_static() || window.strides[i] == 1 || margin <= 0) continue;
    axes.push_back(2 + i);
    margins.push_back(margin);
  }
  if (axes.empty()) return y;
  Value* room = b.Sub(b.Sizes(x, axes), b.Vector(margins));
  return b.Refine(b.Slice(y, b.Vector(Ints(axes.size(), 0)), room, axes), y->type.shape);
}

Value* Pool(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t rank = node.op().ends_with("3D") ? 5 : 4;
  const bool from_inputs = node.op() == "MaxPoolV2";
  const Ints sizes = from_inputs ? node.ConstantInts(1, "window") : node.attr<Ints>("ksize");
  const Ints strides = from_inputs ? node.ConstantInts(2, "strides") : node.attr<Ints>("strides");
  const bool takes_maximum = node.op().starts_with("Max");
  if (takes_maximum && rank == 4 && sizes.size() == 4 && sizes[3] > 1 &&
      !Window::IsChannelsFirst(node)) {
    return PoolAcrossChannels(node, sizes, strides);
  }
  Window window(node, Window::SpatialPart(node, sizes, rank, "window"), strides);
  Value* x = node.input_of_rank(0, rank);
  window.RequireOneMeaning(x);
  window.DropAddedAxis(x);
  x = window.ToChannelsFirst(b, x);

  const std::string op = takes_maximum ? "MaxPool" : "AveragePool";
  const std::optional<Attributes> attributes = window.AttributesFor(x);
  Value* y = attributes ? b.Op(op, {x}, *attributes) : PoolWithRunTimePads(b, window, op, x);
  // TensorFlow's float32 MaxPool rejects an input shorter than the window, so it needs no guard.
  const bool takes_short_inputs = !window.same && !(takes_maximum && x->dtype() == DType::kFloat32);
  if (takes_short_inputs && node.target().Has(Quirk::kPoolKeepsPartialWindow))
    y = WithoutPartialWindows(b, window, x, y);
  return window.Restore(b, y);
}

}  // namespace

void RegisterPools(Registry& registry) {
  registry.Add({"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", "MaxPoolV2"}, Pool);
}

}  // namespace tf2onnx
