#pragma once

#include "onnx_ops/builder.h"

// TensorFlow's SpaceToBatchND and its inverse. `paddings` and `crops` have the shape [M, 2], for
// the M axes that follow the batch.
namespace tf2onnx {

// Adds our own op "SpaceToBatch", which stays whole so that a dilated Conv can be recognised.
Value* SpaceToBatch(Builder& builder, Value* x, const Ints& block, Value* paddings);
// Spells that op in standard ONNX.
Value* ExpandSpaceToBatch(Builder& builder, const Node& node);

Value* BatchToSpace(Builder& builder, Value* x, const Ints& block, Value* crops);

// Turns TensorFlow's [rank, 2] paddings into ONNX's: all beginnings, then all ends.
Value* ToOnnxPads(Builder& builder, Value* paddings);

}  // namespace tf2onnx
