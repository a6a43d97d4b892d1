#pragma once

#include <string_view>
#include <vector>

#include "handlers/node_context.h"
#include "onnx_ops/op_traits.h"

// The ops of onnxruntime-extensions, for what standard ONNX can't compute.
namespace tf2onnx {

// Refuses the node unless they are allowed. `why` says what standard ONNX lacks.
void RequireExtensions(const NodeContext& node, std::string_view why);

// Call RequireExtensions() first. Nothing infers or folds such an op, so it is given its types.
Values ExtensionOp(Builder& b, std::string_view op, const Values& inputs, Attributes attributes,
                   const std::vector<Type>& types);

bool UsesExtensions(const Graph& graph);

}  // namespace tf2onnx
