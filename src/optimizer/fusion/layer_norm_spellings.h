#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Marks the Div of a spelled-out layer norm whose input has a small mean, so that a runtime may
// fuse it. It is not written to the model.
inline constexpr const char* kDividesCenteredRows = "_centered";

// If `node` ends a spelling of (x - mean) / sqrt(variance + epsilon) over the last axes, the same
// as a LayerNormalization with a scale of 1, followed by what the spelling has mixed in. Or null.
Value* AsLayerNormalization(Builder& builder, const Node& node);

}  // namespace tf2onnx
