#pragma once

#include "handlers/registry.h"
#include "ir/match.h"

// A handler here reads a node of an ONNX file, at any opset, and builds it from the few plain ops
// that legalize/ can spell for TensorFlow and TFLite.
namespace tf2onnx {

// The opset that the file spells the node in.
int64_t SourceOpset(const NodeContext& node);

// A vector of int64 that older opsets have as an attribute; null where it is left out.
Value* IntsArgument(const NodeContext& node, std::string_view attribute, int64_t index);

}  // namespace tf2onnx
