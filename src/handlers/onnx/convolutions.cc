#include <algorithm>

#include "base/checked_math.h"
#include "handlers/onnx/arguments.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/opaque_ops.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx {
namespace {

struct Layer {
  explicit Layer(const NodeContext& node)
      : x(node.input(0)),
        weights(node.input(1)),
        bias(node.optional_input(2)),
        sizes(SizesOf(weights)),
        groups(node.attr<int64_t>("group")),
        window(node.source().attributes, Ints(sizes.begin() + 2, sizes.end()), x->rank()) {
    if (window.size() > 3) FailUnsupported("more than 3 spatial axes are not supported");
    if (groups < 1 || sizes[0] % groups != 0 ||
        node.attr_or("kernel_shape", window.kernel) != window.kernel)
      FailInvalid("its attributes don't fit the weights ", ToString(weights->type));
    const int64_t grouped = CheckedMul(sizes[1], groups);
    const bool is_transposed = node.op() == "ConvTranspose";
    x = node.builder().RefineAxis(x, 1, is_transposed ? sizes[0] : grouped);
    if (bias != nullptr) node.builder().Refine(bias, Dims{is_transposed ? grouped : sizes[0]});
  }

  static Ints SizesOf(const Value* weights) {
    const std::optional<Ints> sizes = StaticSizes(weights->type.shape);
    if (!sizes) Fail(ErrorKind::kNotStatic, "the shape of its weights must be known");
    if (sizes->size() < 3 || ElementCount(*sizes) == 0)
      FailInvalid("its weights are ", ToString(*sizes));
    return *sizes;
  }

  Value* Convolved(Builder& b, Value* input, Value* filter, Value* shift) const {
    Attributes attributes = window.ToAttributes();
    attributes.Set("group", groups);
    return b.Op("Conv", {input, filter, shift}, attributes);
  }

  Value* x;
  Value* weights;
  Value* bias;
  Ints sizes;
  int64_t groups;
  SlidingWindow window;
};

// Builds the IR's Conv, so that the optimizer can still fold scales and shifts into its weights.
Value* Conv(NodeContext& node) {
  const Layer layer(node);
  return layer.Convolved(node.builder(), layer.x, layer.weights, layer.bias);
}

// Computes a ConvTranspose as a Conv of the input with zeros between its elements.
Value* BySpreading(Builder& b, Layer layer) {
  SlidingWindow& window = layer.window;
  Value* x = layer.x;
  const Ints extents = window.Extents();
  for (int64_t i = 0; i < window.size(); ++i) {
    x = Spread(b, x, 2 + i, std::exchange(window.strides[i], 1));
    window.pads[i] = window.pads[window.size() + i] = extents[i] - 1;
  }
  window.auto_pad.clear();
  const int64_t inputs = layer.sizes[0] / layer.groups;
  Ints shape = layer.sizes;
  shape[0] = layer.groups * layer.sizes[1];
  shape[1] = inputs;
  Value* filter = b.Reshape(Reversed(b, layer.weights, window.SpatialAxes()),
                            Ints{layer.groups, inputs, layer.sizes[1], -1});
  return layer.Convolved(b, x, b.Reshape(b.Transpose(filter, {0, 2, 1, 3}), shape), nullptr);
}

Value* AsGradient(Builder& b, const Layer& layer, Value* full_sizes) {
  const int64_t rank = layer.x->rank();
  Value* shape = b.Concat(
      {b.Sizes(layer.x, {0}), b.Vector(Ints(4 - rank, 1)), full_sizes, b.Vector({layer.sizes[1]})});
  Dims dims = layer.x->dims();
  dims[1] = layer.sizes[1];
  const Ints extents = layer.window.Extents();
  for (int64_t i = 2; i < rank; ++i)
    dims[i] = (dims[i] - 1) * layer.window.strides[i - 2] + extents[i - 2];
  Value* filter = b.Transpose(b.Unsqueeze(layer.weights, Ints(4 - rank, 2)), {2, 3, 1, 0});
  return InChannelsLast(b, layer.x, {layer.x->dtype(), dims}, [&](Value* image, const Type& type) {
    return Opaque(b, "ImageConvTranspose", {b.Cast(shape, DType::kInt32), filter, image}, type,
                  {{"strides", layer.window.strides}});
  });
}

// Computes the full result, without pads, and then cuts or pads it to the wanted size.
Value* ConvTranspose(NodeContext& node) {
  Builder& b = node.builder();
  const Layer layer(node);
  const SlidingWindow& window = layer.window;
  const int64_t rank = window.size();
  const auto spatial = [&](const char* name) {
    const Ints numbers = node.attr_or(name, Ints(rank, 0));
    if (std::ssize(numbers) != rank || std::ranges::min(numbers) < 0)
      FailInvalid("its ", name, " is ", ToString(numbers));
    return b.Vector(numbers);
  };
  Value* sizes = b.Sizes(layer.x, window.SpatialAxes());
  Value* strides = b.Vector(window.strides);
  Value* full = b.Add(b.Mul(b.Sub(sizes, 1), strides), b.Vector(window.Extents()));
  Value* extra = spatial("output_padding");
  Value* begins = b.Vector(Pick(window.pads, Iota(0, rank)));
  Value* growth = b.Sub(extra, b.Vector(Pick(window.pads, Iota(rank, 2 * rank))));
  if (node.has_attr("output_shape") || !window.auto_pad.empty()) {
    const bool is_given = node.has_attr("output_shape");
    Value* wanted = is_given ? spatial("output_shape") : b.Mul(sizes, strides);
    Value* total = b.Max(b.Sub(b.Add(full, extra), wanted), 0);
    begins = DividedSizes(b, b.Add(total, int{window.auto_pad != "SAME_UPPER"}), {2});
    growth = is_given ? b.Sub(b.Add(begins, wanted), full) : b.Sub(b.Add(extra, begins), total);
  }

  const bool is_plain = rank < 3 && layer.groups == 1 && !window.IsDilated();
  Value* y = is_plain ? AsGradient(b, layer, full) : BySpreading(b, layer);
  y = PaddedFrom(b, y, 2, b.Vector(Ints(rank, 0)), b.Max(growth, 0));
  y = b.Slice(y, begins, b.Where(b.Less(growth, 0), growth, INT32_MAX), window.SpatialAxes());
  return layer.bias != nullptr ? b.Add(y, Along(b, layer.bias, 1, rank + 2)) : y;
}

}  // namespace

void RegisterOnnxConvolutions(Registry& registry) {
  registry.Add("Conv", Conv);
  registry.Add("ConvTranspose", ConvTranspose);
  registry.Limit({"Conv", "ConvTranspose"}, "at most 3 spatial axes; weights of a fixed shape");
}

}  // namespace tf2onnx
