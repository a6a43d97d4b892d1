#pragma once

#include "onnx_ops/target.h"
#include "optimizer/algebra/fusion.h"

// Norms over the pixels of each channel, or of each group of channels. While they are fused, both
// are a GroupNormalization, between Transposes if the channels are not first.
namespace tf2onnx {

// For a norm of `x` over all axes but the batch and one other. Null for other axes, and for those
// that a LayerNormalization serves as well.
Value* AsGroupNormalization(Builder& b, Value* x, const Ints& axes, double epsilon,
                            WhyNot& why_not);

// The fusion for what follows such a norm: its scale, its shift, and joining the groups again.
Value* IntoGroupNormalization(Builder& b, const Node& node, WhyNot& why_not);

// The op or the spelling that suits the target.
Value* SpellGroupNormalization(Builder& b, const Node& norm, const Target& target);

}  // namespace tf2onnx
