#pragma once

#include "onnx_ops/builder.h"

// ONNX's DepthToSpace and SpaceToDepth of channels-first images, from the ops of opaque_ops.h.
namespace tf2onnx {

// What varies slowest along the channels of the deep image: ONNX's modes DCR and CRD.
enum class BlockOrder { kBlocksFirst, kChannelsFirst };

Value* DepthToSpace(Builder& b, Value* x, int64_t block, BlockOrder order);
Value* SpaceToDepth(Builder& b, Value* x, int64_t block, BlockOrder order);

}  // namespace tf2onnx
