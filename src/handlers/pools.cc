#include "handlers/registry.h"
#include "handlers/window.h"
#include "ir/axes.h"

namespace tf2onnx {
namespace {

// The padding must count for neither the maximum nor the average.
Value* PoolWithRunTimePads(Builder& b, const Window& window, const std::string& op, Value* x) {
  Value* pads = window.RunTimePads(b, x);
  const auto pool = [&](Value* input, Value* fill) {
    return b.Op(op, {b.Pad(input, pads, fill)}, window.AttributesWithPads({}));
  };
  if (op == "MaxPool") return pool(x, Lowest(b, x->dtype()));
  Value* plane = b.Concat({b.Vector({1, 1}), b.Sizes(x, Iota(2, x->rank()))});
  return b.Div(pool(x, nullptr), pool(b.Expand(b.Scalar(x->dtype(), 1), plane), nullptr));
}

Value* Pool(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t rank = node.op().ends_with("3D") ? 5 : 4;
  const bool from_inputs = node.op() == "MaxPoolV2";
  const Ints sizes = from_inputs ? node.ConstantInts(1, "window") : node.attr<Ints>("ksize");
  const Ints strides = from_inputs ? node.ConstantInts(2, "strides") : node.attr<Ints>("strides");
  Window window(node, Window::SpatialPart(node, sizes, rank, "window"), strides);
  Value* x = node.input_of_rank(0, rank);
  window.DropAddedAxis(x);
  x = window.ToChannelsFirst(b, x);

  const std::string op = node.op().starts_with("Max") ? "MaxPool" : "AveragePool";
  const std::optional<Attributes> attributes = window.AttributesFor(x);
  return window.Restore(
      b, attributes ? b.Op(op, {x}, *attributes) : PoolWithRunTimePads(b, window, op, x));
}

}  // namespace

void RegisterPools(Registry& registry) {
  registry.Add({"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", "MaxPoolV2"}, Pool);
}

}  // namespace tf2onnx
