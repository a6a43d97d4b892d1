#pragma once

#include "optimizer/algebra/fusion.h"

// Attention and RotaryEmbedding take [batch, length, heads * size]. Models compute with
// [batch, length, heads, size], which is called "split" here.
namespace tf2onnx {

// Whether the value has that split shape, with fixed and positive heads and size.
bool HasSplitHeads(const Value* x);

// Undoes the Reshape that split the heads, if there is one, and else adds a Reshape.
Value* WithHeadsJoined(Builder& b, Value* split);
Value* WithHeadsSplit(Builder& b, Value* joined, int64_t heads);

// Runs FuseNodes(), and removes the Reshapes and Transposes that the fusion has left in pairs. It
// also infers sizes again: a mask or a table that might have been broadcast hid that a layer keeps
// its batch and length.
bool FuseAndTidy(Graph& graph, std::string_view pass, const Log& log, const Fusion& fusion);

}  // namespace tf2onnx
