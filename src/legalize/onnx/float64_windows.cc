#include "ir/axes.h"
#include "legalize/onnx/rules.h"
#include "onnx_ops/einsum_labels.h"

namespace tf2onnx {
namespace {

struct Geometry {
  explicit Geometry(const Attributes& attributes)
      : kernel(attributes.Get<Ints>("kernel_shape")),
        axes(Iota(2, 2 + std::ssize(kernel))),
        strides(attributes.GetOr("strides", Ints(kernel.size(), 1))),
        dilations(attributes.GetOr("dilations", Ints(kernel.size(), 1))),
        pads(attributes.GetOr("pads", Ints(2 * kernel.size(), 0))),
        is_same(attributes.Has("auto_pad")) {}

  int64_t size() const { return std::ssize(kernel); }
  // The distance from the first element of a window to its last.
  int64_t reach(int64_t i) const { return (kernel[i] - 1) * dilations[i]; }

  Ints kernel;
  Ints axes;
  Ints strides;
  Ints dilations;
  Ints pads;
  bool is_same;
};

Value* Padded(Builder& b, Value* x, const Geometry& window) {
  Values before = {b.Vector({0, 0})};
  Values after = before;
  for (int64_t i = 0; i < window.size(); ++i) {
    if (!window.is_same) {
      before.push_back(b.Vector({window.pads[i]}));
      after.push_back(b.Vector({window.pads[window.size() + i]}));
      continue;
    }
    const int64_t stride = window.strides[i];
    Value* last = b.Sub(b.Sizes(x, {2 + i}), 1);
    Value* past_last_start = b.Sub(last, b.Mul(b.Div(last, stride), stride));
    Value* total = b.Max(b.Sub(window.reach(i), past_last_start), 0);
    before.push_back(b.Div(total, 2));
    after.push_back(b.Sub(total, before.back()));
  }
  return b.Pad(x, b.Concat(Chained({before, after})));
}

// Gathers all windows, as [batch, channels, kernel..., positions...].
Value* Patches(Builder& b, Value* x, const Geometry& window) {
  x = Padded(b, x, window);
  Ints kernel_axes;
  Ints position_axes;
  for (int64_t i = 0; i < window.size(); ++i) {
    const int64_t axis = 2 + 2 * i;
    Value* room = b.Add(b.Sizes(x, {axis}), window.strides[i] - 1 - window.reach(i));
    Value* starts = b.Mul(b.Iota(b.Div(room, window.strides[i])), window.strides[i]);
    Value* offsets = b.Mul(b.Vector(Iota(0, window.kernel[i])), window.dilations[i]);
    x = b.Gather(x, b.Add(b.Unsqueeze(offsets, {1}), starts), axis);
    kernel_axes.push_back(axis);
    position_axes.push_back(axis + 1);
  }
  return b.Transpose(x, Chained({Ints{0, 1}, kernel_axes, position_axes}));
}

// `weights` are [groups, outputs of a group, inputs of a group, kernel...].
Value* Convolved(Builder& b, Value* x, Value* weights, Value* bias, const Geometry& window) {
  Value* patches = Patches(b, x, window);
  Value* batch = b.Sizes(x, {0});
  Value* positions = b.Sizes(patches, Iota(2 + window.size(), patches->rank()));
  Value* groups = b.Sizes(weights, {0});
  Value* outputs = b.Sizes(weights, {1});
  Value* depth = b.Mul(b.Sizes(weights, {2}), ElementCount(window.kernel));
  Value* count = b.Reduce("ReduceProd", positions, {0}, true);
  // The batch is folded into the columns, as ONNX Runtime can't broadcast to a batch of 0.
  Value* columns = b.Reshape(patches, b.Concat({batch, groups, depth, count}));
  columns =
      b.Reshape(b.Transpose(columns, {1, 2, 0, 3}), b.Concat({groups, depth, b.Mul(batch, count)}));
  Value* y = b.Op("MatMul", {b.Reshape(weights, b.Concat({groups, outputs, depth})), columns});
  y = b.Reshape(y, b.Concat({b.Mul(groups, outputs), batch, positions}));
  y = b.Transpose(y, Chained({Ints{1, 0}, window.axes}));
  return bias != nullptr ? b.Add(y, b.Unsqueeze(bias, Iota(1, 1 + window.size()))) : y;
}

// Splits the first axis of the node's weights into groups.
Value* GroupedWeights(Builder& b, const Node& node) {
  Value* weights = node.input(1);
  const auto groups = node.attributes.GetOr<int64_t>("group", 1);
  return b.Reshape(weights, b.Concat({b.Vector({groups}), b.Div(b.Sizes(weights, {0}), groups),
                                      b.Sizes(weights, Iota(1, weights->rank()))}));
}

// Puts `stride` - 1 zeros behind each element.
Value* Spread(Builder& b, Value* x, int64_t axis, int64_t stride) {
  if (stride == 1) return x;
  Ints factors(x->rank(), 1);
  factors[axis] = stride;
  Ints pads(2 * (x->rank() + 1), 0);
  pads[x->rank() + 1 + axis + 1] = stride - 1;
  return b.Reshape(b.Pad(b.Unsqueeze(x, {axis + 1}), b.Vector(pads)),
                   b.Mul(b.ShapeOf(x), b.Vector(factors)));
}

// Inserts zeros between the input's elements, and convolves that with the mirrored kernel.
Value* ConvTranspose(Builder& b, const Node& node) {
  const Geometry given(node.attributes);
  const Ints extra = node.attributes.GetOr("output_padding", Ints(given.size(), 0));
  Geometry window = given;
  Value* x = node.input(0);
  Value* weights = GroupedWeights(b, node);
  weights = b.Transpose(weights, Chained({Ints{0, 2, 1}, Iota(3, weights->rank())}));
  Values ends;
  for (int64_t i = 0; i < given.size(); ++i) {
    Value* last = b.Mul(b.Sub(b.Sizes(x, {2 + i}), 1), given.strides[i]);
    ends.push_back(b.Add(last, given.reach(i) + 1 + extra[i] - given.pads[given.size() + i]));
    x = Spread(b, x, 2 + i, given.strides[i]);
    weights =
        b.Gather(weights, b.Sub(given.kernel[i] - 1, b.Vector(Iota(0, given.kernel[i]))), 3 + i);
    window.strides[i] = 1;
    window.pads[i] = window.pads[given.size() + i] = given.reach(i);
  }
  Value* full = Convolved(b, x, weights, node.optional_input(2), window);
  return b.Slice(full, b.Vector(Pick(given.pads, Iota(0, given.size()))), b.Concat(ends),
                 given.axes);
}

Value* AveragePool(Builder& b, const Node& node) {
  const Geometry window(node.attributes);
  const auto sums = [&](Value* x) {
    return b.Reduce("ReduceSum", Patches(b, x, window), window.axes, false);
  };
  Value* x = node.input(0);
  const bool is_padded = window.is_same || window.pads != Ints(window.pads.size(), 0);
  if (!is_padded || node.attributes.GetOr<int64_t>("count_include_pad", 0) != 0) {
    return b.Div(sums(x), ElementCount(window.kernel));
  }
  Value* plane = b.Concat({b.Vector({1, 1}), b.Sizes(x, window.axes)});
  return b.Div(sums(x), sums(b.Expand(b.Scalar(x->dtype(), 1), plane)));
}

}  // namespace

Value* Float64Window(Builder& builder, const Node& node) {
  if (node.op == "AveragePool") return AveragePool(builder, node);
  if (node.op == "ConvTranspose") return ConvTranspose(builder, node);
  if (node.op != "Conv") return nullptr;
  return Convolved(builder, node.input(0), GroupedWeights(builder, node), node.optional_input(2),
                   Geometry(node.attributes));
}

}  // namespace tf2onnx
