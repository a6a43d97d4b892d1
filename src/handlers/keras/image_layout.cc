#include "handlers/keras/image_layout.h"

#include "absl/strings/match.h"
#include "base/limits.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx {

ImageLayout::ImageLayout(LayerCall& call)
    : call_(call),
      spatial_count_(absl::StrContains(call.op(), "3D")   ? 3
                     : absl::StrContains(call.op(), "2D") ? 2
                                                          : 1),
      has_channels_first_(call.setting("data_format").one_of({"channels_last", "channels_first"}) ==
                          "channels_first") {}

Value* ImageLayout::ChannelsLast(Value* x) const {
  Builder& b = call_.builder();
  const int64_t rank = spatial_count_ + 2;
  if (x->has_rank() && x->rank() != rank)
    FailInvalid("it takes ", rank, " axes, but is given ", ToString(x->type));
  x = b.Refine(x, Dims(rank));
  return has_channels_first_ ? b.Transpose(x, ToChannelsLast(rank)) : x;
}

Value* ImageLayout::Restored(Value* y) const {
  return has_channels_first_ ? call_.builder().Transpose(y, ToChannelsFirst(y->rank())) : y;
}

Ints ImageLayout::Sizes(std::string_view key, int64_t fallback) const {
  const Argument setting = call_.setting(key);
  Ints sizes = setting.integers(spatial_count_, fallback);
  if (std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > kLongestIndexList)
    setting.Reject(absl::StrCat("from 1 to ", kLongestIndexList));
  return sizes;
}

Value* ImageLayout::AsImage(Value* x) const {
  return spatial_count_ == 1 ? call_.builder().Unsqueeze(x, {1}) : x;
}

Value* ImageLayout::FromImage(Value* y) const {
  return spatial_count_ == 1 ? call_.builder().Squeeze(y, {1}) : y;
}

Attributes ImageLayout::WindowAttributes(const Ints& strides, std::string_view padding) const {
  return {{"strides", ForImage(strides)},
          {"padding", std::string(padding == "same" ? "SAME" : "VALID")},
          {"data_format", std::string(spatial_count_ == 3 ? "NDHWC" : "NHWC")}};
}

Value* RepeatedAlong(Builder& b, Value* x, int64_t axis, int64_t count) {
  if (count == 1) return x;
  Ints repeats(x->rank() + 1, 1);
  repeats[axis + 1] = count;
  Ints factors(x->rank(), 1);
  factors[axis] = count;
  return b.Reshape(b.Expand(b.Unsqueeze(x, {axis + 1}), b.Vector(repeats)),
                   b.Mul(b.ShapeOf(x), b.Vector(factors)));
}

}  // namespace tf2onnx
