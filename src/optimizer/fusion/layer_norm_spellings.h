#pragma once

#include "optimizer/algebra/fusion.h"

namespace tf2onnx {

// Marks the Div of a spelled-out layer norm whose input has a small mean, so that a runtime may
// fuse it. It is not written to the model.
inline constexpr const char* kDividesCenteredRows = "_centered";

// The fusion for (x - mean) / sqrt(variance + epsilon) in any spelling. It
// builds a LayerNormalization or a GroupNormalization with a scale of 1, followed by the other
// factors and terms. Without the mean, it builds an RMSNormalization.
Value* AsLayerNormalization(Builder& builder, const Node& node, WhyNot& why_not);

}  // namespace tf2onnx
