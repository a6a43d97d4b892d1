#include "onnx_ops/formulas/pixel_blocks.h"

#include "base/checked_math.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/opaque_ops.h"

namespace tf2onnx {
namespace {

// TensorFlow has only the order DCR.
Value* WithChannelsReordered(Builder& b, Value* x, const Ints& grid, BlockOrder order) {
  if (order == BlockOrder::kBlocksFirst) return x;
  Value* channels = b.Reshape(b.Iota(SizeAlong(b, x, 1)), grid);
  return b.Gather(x, AsVector(b, b.Transpose(channels, {1, 0})), 1);
}

Value* WithBlocksMoved(Builder& b, Value* x, int64_t block, bool to_space) {
  Value* image = b.Transpose(x, ToChannelsLast(4));
  Dims dims = image->dims();
  for (const int64_t axis : {1, 2, 3}) {
    const int64_t factor = axis == 3 ? CheckedMul(block, block) : block;
    const bool grows = (axis == 3) != to_space;
    dims[axis] = grows ? dims[axis] * factor : dims[axis].DividedExactlyBy(factor);
    if (image->dim(axis).is_static() && !dims[axis].is_static())
      FailInvalid("blocks of ", block, " don't fit ", ToString(x->type));
  }
  Value* y = Opaque(b, to_space ? "ImageDepthToSpace" : "ImageSpaceToDepth", {image},
                    {x->dtype(), dims}, {{"blocksize", block}});
  return b.Transpose(y, ToChannelsFirst(4));
}

}  // namespace

Value* DepthToSpace(Builder& b, Value* x, int64_t block, BlockOrder order) {
  x = WithChannelsReordered(b, x, {-1, CheckedMul(block, block)}, order);
  return WithBlocksMoved(b, x, block, /*to_space=*/true);
}

Value* SpaceToDepth(Builder& b, Value* x, int64_t block, BlockOrder order) {
  x = WithBlocksMoved(b, x, block, /*to_space=*/false);
  return WithChannelsReordered(b, x, {CheckedMul(block, block), -1}, order);
}

}  // namespace tf2onnx
