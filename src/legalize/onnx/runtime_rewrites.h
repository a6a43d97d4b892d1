#pragma once

#include "onnx_ops/builder.h"

// ONNX Runtime rewrites a model when it loads it, and takes some near misses for the patterns that
// it knows. These keep such nodes apart. docs/accuracy.md lists the rewrites.
namespace tf2onnx {

// For the canonical graph.
void GuardAgainstRewrites(Graph& graph, int opset);

// The same for the patterns that legalizing can make, as it adds Casts and Gathers.
void GuardFinalGraph(Graph& graph);

// A Reshape that changes nothing. The runtime needs its input in the type that it has, and every
// opset spells it alike.
Value* InItsOwnShape(Builder& builder, Value* x);

}  // namespace tf2onnx
