#include <algorithm>

#include "handlers/registry.h"
#include "handlers/tensorflow/nn/window.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

int64_t RankOf(const NodeContext& node) { return node.op().starts_with("Conv3D") ? 5 : 4; }

bool IsDepthwise(const NodeContext& node) { return node.op().starts_with("Depthwise"); }

// A filter, whose shape is [spatial..., inputs per group, outputs].
struct Filter {
  Value* value;
  Ints shape;

  Ints kernel() const { return {shape.begin(), shape.end() - 2}; }
  int64_t group_inputs() const { return shape[shape.size() - 2]; }
  int64_t outputs() const { return shape.back(); }

  // [outputs, inputs per group, spatial...], without the spatial axis `dropped`.
  Value* ToOnnx(Builder& b, std::optional<int64_t> dropped) const {
    Value* kept = dropped ? b.Squeeze(value, {*dropped}) : value;
    Ints perm = Iota(0, kept->rank() - 2);
    perm.insert(perm.begin(), {kept->rank() - 1, kept->rank() - 2});
    return b.Transpose(kept, perm);
  }
};

Filter ReadFilter(NodeContext& node) {
  Value* value = node.input_of_rank(1, RankOf(node));
  std::optional<Ints> shape = StaticSizes(value->type.shape);
  if (!shape) Fail(ErrorKind::kNotStatic, "the shape of its filter must be known");
  if (ElementCount(*shape) == 0) FailInvalid("its filter is empty");
  if (!IsDepthwise(node)) return {value, *shape};
  const Ints grouped = {(*shape)[0], (*shape)[1], 1, (*shape)[2] * (*shape)[3]};
  return {node.builder().Reshape(value, grouped), grouped};
}

int64_t GroupCount(const NodeContext& node, const Filter& filter, const Dim& channels) {
  int64_t groups = 1;
  if (IsDepthwise(node)) {
    groups = node.input(1)->dim(2).value();
  } else if (channels.is_static()) {
    groups = std::max<int64_t>(channels.value() / filter.group_inputs(), 1);
  }
  if ((channels.is_static() && channels.value() != groups * filter.group_inputs()) ||
      filter.outputs() % groups != 0) {
    FailInvalid("its filter ", ToString(node.input(1)->type.shape), " does not fit ",
                channels.value(), " channels");
  }
  return groups;
}

Value* Convolution(NodeContext& node) {
  Builder& b = node.builder();
  const Filter filter = ReadFilter(node);
  Window window(node, filter.kernel(), node.attr<Ints>("strides"));
  Value* x = node.input_of_rank(0, RankOf(node));
  window.RequireOneMeaning(x->dims());
  // If the number of channels is unknown, one group is assumed, and the input's shape is refined to
  // match.
  const int64_t channel_axis = window.channels_first ? 1 : -1;
  const int64_t groups = GroupCount(node, filter, x->dim(channel_axis));
  b.RefineAxis(x, channel_axis, groups * filter.group_inputs());
  Value* weights = filter.ToOnnx(b, window.DropAddedAxis(x));
  x = window.ToChannelsFirst(b, x);

  std::optional<Attributes> attributes = window.AttributesFor(x);
  if (!attributes) {
    x = b.Pad(x, window.RunTimePads(b, x));
    attributes = window.AttributesWithPads({});
  }

  if (groups > 1) attributes->Set("group", groups);
  return window.Restore(b, b.Op("Conv", {x, weights}, *attributes));
}

// The wanted result is a crop of the full transposed convolution, which is `surplus` longer on each
// axis. A negative surplus is filled with zeros. Returns nothing unless the surplus is static.
std::optional<Attributes> TransposedAttributes(const Window& window, const Dims& surplus) {
  const std::optional<Ints> known = StaticSizes(surplus);
  if (!known) return std::nullopt;
  Ints pads(2 * window.size());
  Ints extra(window.size());
  for (int64_t i = 0; i < window.size(); ++i) {
    pads[i] = window.same ? std::max<int64_t>((*known)[i], 0) / 2 : window.pads[i];
    pads[window.size() + i] = std::max<int64_t>((*known)[i] - pads[i], 0);
    extra[i] = std::max<int64_t>(pads[i] - (*known)[i], 0);
    if (extra[i] >= window.strides[i]) FailInvalid("its output size does not fit its input");
  }
  Attributes attributes = window.AttributesWithPads(pads);
  if (extra != Ints(extra.size(), 0)) attributes.Set("output_padding", extra);
  return attributes;
}

Value* CroppedAtRunTime(Builder& b, const Window& window, Value* padded, Value* sizes) {
  const Ints axes = Iota(2, 2 + window.size());
  Value* begin = b.Vector(Ints(window.pads.begin(), window.pads.begin() + window.size()));
  if (window.same) {
    Value* full = b.Sub(b.Sizes(padded, axes), b.Sub(b.Vector(window.strides), 1));
    begin = b.Div(b.Max(b.Sub(full, sizes), 0), 2);
  }
  return b.Slice(padded, begin, b.Add(begin, sizes), axes);
}

Value* TransposedConvolution(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t rank = RankOf(node);
  const Filter filter = ReadFilter(node);
  Window window(node, filter.kernel(), node.attr<Ints>("strides"));

  // The wanted shape may list only the spatial sizes.
  Value* shape = b.Int64(node.input_of_rank(0, 1));
  const bool whole_shape = !shape->dim(0).Is(rank - 2);
  b.Refine(shape, Dims{whole_shape ? rank : rank - 2});
  const Dims wanted = *ElementsOf(shape);
  Ints positions = Iota(0, rank - 2);
  if (whole_shape) positions = window.channels_first ? Iota(2, rank) : Iota(1, rank - 1);
  const Dim channels = whole_shape ? wanted[window.channels_first ? 1 : rank - 1] : Dim();

  Value* x = node.input_of_rank(2, rank);
  std::optional<int64_t> dropped;
  if (wanted[positions[0]].Is(1) && window.kernel[1] > 1) dropped = window.DropAddedAxis(x);
  if (dropped) positions.erase(positions.begin() + *dropped);
  x = window.ToChannelsFirst(b, x);

  Dims surplus;
  Ints most_extra;
  Dims result = {x->dim(0), Dim()};
  for (int64_t i = 0; i < window.size(); ++i) {
    result.push_back(wanted[positions[i]]);
    surplus.push_back((x->dim(2 + i) - 1) * window.strides[i] + window.extent(i) - result.back());
    most_extra.push_back(window.strides[i] - 1);
  }
  const std::optional<Attributes> exact = TransposedAttributes(window, surplus);
  Attributes attributes = exact.value_or(window.AttributesWithPads({}));
  if (!exact) attributes.Set("output_padding", most_extra);
  const int64_t groups = GroupCount(node, filter, channels);
  if (groups > 1) attributes.Set("group", groups);
  b.RefineAxis(x, 1, filter.outputs());

  Value* y = b.Op("ConvTranspose", {x, filter.ToOnnx(b, dropped)}, attributes);
  if (!exact) y = CroppedAtRunTime(b, window, y, b.Gather(shape, b.Vector(positions)));
  y = window.Restore(b, b.Refine(y, result));
  // With unknown channels, one group was assumed. The Reshape fails the run if that was wrong.
  return whole_shape && !channels.is_static() && !IsDepthwise(node) ? b.Reshape(y, shape) : y;
}

// The first version takes the forward op's input for its shape.
Value* TransposedConvolutionV1(NodeContext& node) {
  const Values inputs = {node.builder().ShapeOf(node.input_of_rank(0, 5)), node.input(1),
                         node.input(2)};
  return node.LowerAs(Dialect::kTensorFlow, "Conv3DBackpropInputV2", inputs,
                      node.source().attributes, {node.output_dtype()})[0];
}

// The op for two or three spatial axes, and any number of batch axes.
Value* ConvolutionOfAnyRank(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t rank = node.input(1)->rank();
  if (rank != 4 && rank != 5) FailUnsupported("TensorFlow's kernel needs 2 or 3 spatial axes");
  const auto batch_axes = node.attr<int64_t>("batch_dims");
  if (batch_axes < 0 || batch_axes > kMaxRank) FailInvalid("its batch_dims can't be ", batch_axes);
  const auto& format = node.attr<std::string>("data_format");
  if (!IsOneOf(format, {"CHANNELS_FIRST", "CHANNELS_LAST"})) {
    FailInvalid("its data_format can't be '", format, "'");
  }
  const bool channels_first = format == "CHANNELS_FIRST";
  Attributes attributes = node.source().attributes;
  attributes.Set("data_format", std::string(channels_first ? "NCHW" : "NHWC"));
  if (node.attr<Ints>("dilations").empty()) attributes.Set("dilations", Ints(rank, 1));

  Value* x = node.input_of_rank(0, batch_axes + rank - 1);
  const auto groups = node.attr<int64_t>("groups");
  if (groups < 1 || groups > INT32_MAX) FailInvalid("its groups can't be ", groups);
  b.RefineAxis(x, channels_first ? batch_axes : -1, node.input(1)->dim(rank - 2) * groups);
  Value* y = node.LowerAs(Dialect::kTensorFlow, rank == 4 ? "Conv2D" : "Conv3D",
                          {AsRows(b, x, batch_axes), node.input(1)}, attributes)[0];
  if (batch_axes == 1) return y;
  return b.Reshape(y, b.Concat({b.Sizes(x, Iota(0, batch_axes)), RowShape(b, y)}));
}

}  // namespace

void RegisterConvolutions(Registry& registry) {
  registry.Add({"Conv2D", "Conv3D", "DepthwiseConv2dNative"}, Convolution);
  registry.Add(
      {"Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"},
      TransposedConvolution);
  registry.Add("Conv3DBackpropInput", TransposedConvolutionV1);
  registry.Add("Conv", ConvolutionOfAnyRank);
  registry.Limit(
      {"Conv", "Conv3DBackpropInput", "Conv2D", "Conv3D", "DepthwiseConv2dNative",
       "Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"},
      "the filter's shape must be static");
}

}  // namespace tf2onnx
