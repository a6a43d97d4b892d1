#include "handlers/tensorflow/nn/window.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

constexpr int64_t kLargestWindowSetting = int64_t{1} << 31;

bool AllEqual(const Ints& values, int64_t value) {
  return std::ranges::count(values, value) == std::ssize(values);
}

void CheckRange(const Ints& values, int64_t lowest, std::string_view what) {
  if (std::ranges::any_of(values,
                          [&](auto n) { return n < lowest || n > kLargestWindowSetting; })) {
    FailInvalid("its ", what, " can't be ", ToString(values));
  }
}

}  // namespace

bool Window::IsChannelsFirst(const NodeContext& node) {
  const auto format = node.attr_or<std::string>("data_format", "NHWC");
  if (IsOneOf(format, {"NCHW", "NCDHW"})) return true;
  if (IsOneOf(format, {"NHWC", "NDHWC"})) return false;
  FailUnsupported("the data format ", format, " is not supported");
}

Ints Window::SpatialPart(const NodeContext& node, const Ints& values, int64_t rank,
                         std::string_view what) {
  if (std::ssize(values) != rank) FailInvalid("its ", what, " must have ", rank, " entries");
  CheckRange(values, 1, what);
  const bool first = IsChannelsFirst(node);
  if (values[0] != 1 || values[first ? 1 : rank - 1] != 1) {
    FailUnsupported("its ", what, " across the batch or the channels must be 1");
  }
  return Pick(values, first ? Iota(2, rank) : Iota(1, rank - 1));
}

Window::Window(const NodeContext& node, Ints kernel_sizes, const Ints& all_strides) {
  kernel = std::move(kernel_sizes);
  pads.assign(2 * size(), 0);
  const int64_t rank = size() + 2;
  CheckRange(kernel, 1, "window");
  channels_first = IsChannelsFirst(node);
  strides = SpatialPart(node, all_strides, rank, "strides");
  dilations = SpatialPart(node, node.attr_or("dilations", Ints(rank, 1)), rank, "dilations");
  const auto& padding = node.attr<std::string>("padding");
  same = padding == "SAME";
  if (padding == "EXPLICIT") {
    const auto& given = node.attr<Ints>("explicit_paddings");
    if (std::ssize(given) != 2 * rank) FailInvalid("it needs ", 2 * rank, " explicit paddings");
    CheckRange(given, 0, "explicit paddings");
    for (int64_t i = 0; i < size(); ++i) {
      const int64_t axis = i + (channels_first ? 2 : 1);
      pads[i] = given[2 * axis];
      pads[size() + i] = given[2 * axis + 1];
    }
  } else if (!same && padding != "VALID") {
    FailInvalid("its padding can't be '", padding, "'");
  }
}

void Window::RequireOneMeaning(const Dims& shape) const {
  for (int64_t i = 0; same && size() == 3 && i < size(); ++i) {
    if (!SameIsAmbiguous(i, shape[i + (channels_first ? 2 : 1)])) continue;
    FailUnsupported(
        "with SAME padding and a stride that is 2 or more above the window, TensorFlow's ",
        "result depends on the processor; build the model with VALID padding");
  }
}

std::optional<int64_t> Window::DropAddedAxis(Value*& x) {
  const Node* expansion = MadeBy(x, "Unsqueeze");
  const auto axes = expansion != nullptr ? ConstantInts(expansion->input(1)) : std::nullopt;
  if (!axes || axes->size() != 1 || size() != 2) return std::nullopt;
  const int64_t axis = NormalizeAxis((*axes)[0], x->rank());
  const int64_t i = axis - (channels_first ? 2 : 1);
  if (i < 0 || i >= size() || kernel[i] != 1 || pads[i] != 0 || pads[size() + i] != 0) {
    return std::nullopt;
  }
  pads = {pads[1 - i], pads[3 - i]};
  for (Ints* list : {&kernel, &strides, &dilations}) list->erase(list->begin() + i);
  x = expansion->input(0);
  dropped_axis_ = axis;
  return i;
}

Value* Window::ToChannelsFirst(Builder& builder, Value* x) const {
  builder.Refine(x, Dims(size() + 2));
  return channels_first ? x : builder.Transpose(x, tf2onnx::ToChannelsFirst(size() + 2));
}

Value* Window::Restore(Builder& builder, Value* y) const {
  if (!channels_first) y = builder.Transpose(y, ToChannelsLast(size() + 2));
  return dropped_axis_ ? builder.Unsqueeze(y, {*dropped_axis_}) : y;
}

Attributes Window::AttributesWithPads(const Ints& onnx_pads) const {
  Attributes attributes = {{"kernel_shape", kernel}};
  if (!AllEqual(strides, 1)) attributes.Set("strides", strides);
  if (IsDilated()) attributes.Set("dilations", dilations);
  if (!AllEqual(onnx_pads, 0)) attributes.Set("pads", onnx_pads);
  return attributes;
}

std::optional<Attributes> Window::AttributesFor(const Value* x) const {
  if (!same) return AttributesWithPads(pads);
  Ints known(2 * size());
  bool all_known = true;
  // ONNX Runtime rejects auto_pad with dilations, and lets the padding go negative.
  bool automatic_works = !IsDilated();
  for (int64_t i = 0; i < size(); ++i) {
    const std::optional<int64_t> total = SamePadding(i, x->dim(2 + i));
    all_known = all_known && total;
    automatic_works = automatic_works && kernel[i] >= strides[i];
    known[i] = total.value_or(0) / 2;
    known[size() + i] = total.value_or(0) - known[i];
  }
  if (all_known) return AttributesWithPads(known);
  if (!automatic_works) return std::nullopt;
  Attributes attributes = AttributesWithPads({});
  attributes.Set("auto_pad", std::string("SAME_UPPER"));
  return attributes;
}

Value* Window::RunTimePads(Builder& b, Value* x) const {
  Value* total = SamePaddings(b, x);
  Value* before = b.Div(total, 2);
  return b.Concat({b.Vector({0, 0}), before, b.Vector({0, 0}), b.Sub(total, before)});
}

}  // namespace tf2onnx
