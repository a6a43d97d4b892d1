#pragma once

#include "onnx_ops/builder.h"

// Narrow weights that no integer kernel reads. Each returns what replaces the node, or null.
namespace tf2onnx {

// For a Gather from a table with a scale for each row: gathers the levels and the scales.
Value* GatheredRows(Builder& b, const Node& node);

// For a DEQUANTIZE or a CAST of weights: a few become floats, and those that fit get 4 bits.
Value* InLeastSpace(Builder& b, const Node& node);

}  // namespace tf2onnx
