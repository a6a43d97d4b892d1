// Ops that move blocks of pixels into the channels or the batch, and back.
#include "handlers/registry.h"
#include "handlers/tensorflow/nn/window.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/space_to_batch.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

Value* BetweenSpaceAndDepth(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t block = node.attr<int64_t>("block_size");
  if (block < 1 || block > 1 << 20) FailInvalid("its block_size can't be ", block);
  const bool channels_first = Window::IsChannelsFirst(node);
  Value* x = node.input_of_rank(0, 4);
  if (!channels_first) x = b.Transpose(x, ToChannelsFirst(4));
  const auto scaled = [&](int64_t axis, int64_t factor) {
    const bool grows = (node.op() == "DepthToSpace") == (axis > 1);
    const Dim size = grows ? x->dim(axis) * factor : x->dim(axis).DividedExactlyBy(factor);
    if (x->dim(axis).is_static() && !size.is_static()) {
      FailInvalid("a size of ", x->dim(axis).value(), " is not a multiple of ", factor);
    }
    return size;
  };
  const Dims result = {x->dim(0), scaled(1, block * block), scaled(2, block), scaled(3, block)};
  Value* y = b.Refine(b.Op(node.op(), {x}, {{"blocksize", block}}), result);
  return channels_first ? y : b.Transpose(y, ToChannelsLast(4));
}

struct Blocks {
  Value* x;
  Ints block;
  Value* margins;
};

Blocks ReadBlocks(NodeContext& node) {
  if (node.op().ends_with("ND")) {
    return {node.input(0), node.ConstantInts(1, "block shape"), node.input(2)};
  }
  return {node.input_of_rank(0, 4), Ints(2, node.attr<int64_t>("block_size")), node.input(1)};
}

// If `value` comes from a Transpose, stores its order of axes in `perm` and returns its input.
Value* AboveTranspose(Value* value, Ints& perm) {
  const Node* transpose = MadeBy(value, "Transpose");
  if (transpose == nullptr) return value;
  perm = transpose->attributes.Get<Ints>("perm");
  return transpose->input(0);
}

// Recognises SpaceToBatch -> convolution -> BatchToSpace, which is how TensorFlow writes a dilated
// convolution. The paddings and crops depend on the image size, but their difference does not.
Value* AsDilatedConv(Builder& b, const Blocks& after) {
  const int64_t rank = after.x->rank();
  Ints perm_in = Iota(0, rank);
  Ints perm_out = perm_in;
  const Node* conv = MadeBy(AboveTranspose(after.x, perm_out), "Conv");
  if (conv == nullptr || conv->attributes.Has("strides")) return nullptr;
  const Node* before = MadeBy(AboveTranspose(conv->input(0), perm_in), "SpaceToBatch");
  if (before == nullptr || before->attributes.Get<Ints>("block") != after.block ||
      perm_out != Inverse(perm_in) || perm_in[0] != 0) {
    return nullptr;
  }
  const std::optional<Dims> pads = ElementsOf(before->input(1));
  const std::optional<Dims> crops = ElementsOf(after.margins);
  if (!pads || !crops || pads->size() != crops->size()) return nullptr;

  const int64_t spatial = rank - 2;
  Attributes attributes = conv->attributes;
  Ints dilations = attributes.GetOr("dilations", Ints(spatial, 1));
  Ints conv_pads = attributes.GetOr("pads", Ints(2 * spatial, 0));
  for (int64_t i = 0; i < std::ssize(after.block); ++i) {
    const int64_t position = perm_out[1 + i] - 2;
    for (const int64_t side : {0, 1}) {
      const Dim pad = (*pads)[2 * i + side];
      const Dim net = pad - (*crops)[2 * i + side];
      if (position < 0) {  // The channels.
        if (after.block[i] != 1 || !pad.Is(0) || !net.Is(0)) return nullptr;
        continue;
      }
      int64_t& conv_pad = conv_pads[side * spatial + position];
      const Dim total = net + Dim(conv_pad) * after.block[i];
      if (!total.is_static() || total.value() < 0) return nullptr;
      conv_pad = total.value();
    }
    if (position >= 0) dilations[position] *= after.block[i];
  }
  attributes.Set("dilations", dilations);
  attributes.Set("pads", conv_pads);
  const std::string origin = b.origin();
  b.SetOrigin(conv->name);
  Value* y = b.Op("Conv", {b.Transpose(before->input(0), perm_in), conv->input(1)}, attributes);
  b.SetOrigin(origin);
  return b.Transpose(y, perm_out);
}

Value* ToBatch(NodeContext& node) {
  const Blocks blocks = ReadBlocks(node);
  return SpaceToBatch(node.builder(), blocks.x, blocks.block, blocks.margins);
}

Value* ToSpace(NodeContext& node) {
  const Blocks blocks = ReadBlocks(node);
  if (Value* dilated = AsDilatedConv(node.builder(), blocks)) return dilated;
  return BatchToSpace(node.builder(), blocks.x, blocks.block, blocks.margins);
}

}  // namespace

void RegisterBlockRearrangements(Registry& registry) {
  registry.Add({"DepthToSpace", "SpaceToDepth"}, BetweenSpaceAndDepth);
  registry.Add({"SpaceToBatch", "SpaceToBatchND"}, ToBatch);
  registry.Add({"BatchToSpace", "BatchToSpaceND"}, ToSpace);
}

}  // namespace tf2onnx
