// XNNPACK's int8 kernels take 8 channels at a time, so on an image of 3 most of their work is
// padding. A convolution with a stride of 2 can read two neighbours as one pixel of 6 channels.
#include "legalize/tflite/legalize.h"
#include "onnx_ops/rewrite.h"
#include "tflite_ops/builtins.h"

namespace tf2onnx {
namespace {

constexpr int64_t kChannelsAtATime = 8;
// A narrower filter grows too much for the processors whose kernels take 4 channels.
constexpr int64_t kNarrowestFilter = 5;

// [outputs, height, odd width, channels] gets a column of zeros, which makes pairs of its columns.
Tensor InPairsOfColumns(const Tensor& filter) {
  const Ints& shape = filter.shape();
  const int64_t row = shape[2] * shape[3];
  const Bytes levels = filter.Read();
  std::string widened;
  for (int64_t start = 0; start < filter.size(); start += row)
    widened.append(levels.view().substr(start, row)).append(shape[3], '\0');
  return Tensor::FromBytes(filter.dtype(), {shape[0], shape[1], (shape[2] + 1) / 2, 2 * shape[3]},
                           widened);
}

Value* OnPairsOfPixels(Builder& b, const Node& node) {
  if (EmittedOp(node) != "Conv2D" || node.input(0)->dtype() != DType::kInt8) return nullptr;
  const Node* image = EmittedAs(node.input(0), kWithScale);
  const Node* weights = EmittedAs(node.input(1), kWithScale);
  const Tensor* filter = weights != nullptr ? weights->input(0)->constant() : nullptr;
  if (image == nullptr || filter == nullptr || filter->dtype() != DType::kInt8) return nullptr;

  const Dims& dims = node.input(0)->dims();
  const int64_t width = filter->shape()[2];
  const int64_t channels = filter->shape()[3];
  Ints strides = node.attributes.Get<Ints>("strides");
  const bool gains = 2 * channels <= kChannelsAtATime && width >= kNarrowestFilter;
  const bool steps_by_pairs = strides[2] == 2 && width % 2 == 1 &&
                              node.attributes.Get<Ints>("dilations")[2] == 1 &&
                              node.attributes.Get<std::string>("padding") == "VALID";
  const bool has_whole_pairs = dims[1].is_static() && dims[2].is_static() &&
                               dims[2].value() % 2 == 0 && dims[3].Is(channels);
  if (!gains || !steps_by_pairs || !has_whole_pairs) return nullptr;

  const Dims paired = {dims[0], dims[1], dims[2].value() / 2, 2 * channels};
  Ints sizes;
  for (const Dim& size : paired) sizes.push_back(size.is_static() ? size.value() : -1);
  const auto marked_like = [&](const Node* marker, Value* x) {
    return Emit(b, kWithScale, {x}, x->type, marker->attributes);
  };
  Value* shape = b.Constant(Tensor::FromInts(DType::kInt32, {4}, sizes));
  Values inputs = node.inputs();
  inputs[0] = marked_like(image, Emit(b, "Reshape", {inputs[0], shape}, {DType::kInt8, paired}));
  inputs[1] = marked_like(weights, b.Constant(InPairsOfColumns(*filter)));
  Attributes attributes = node.attributes;
  strides[2] = 1;
  attributes.Set("strides", strides);
  return Emit(b, "Conv2D", inputs, node.output()->type, attributes);
}

}  // namespace

bool PairPixels(Graph& graph) {
  return RewriteNodes(graph,
                      [](Builder& b, Node& node) { return OneOrNone(OnPairsOfPixels(b, node)); });
}

}  // namespace tf2onnx
