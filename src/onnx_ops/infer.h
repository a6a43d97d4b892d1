#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Sets the types of a node's outputs. Fails where its inputs don't fit the op.
void InferTypes(Node& node);

Shape ConcatShape(const Node& node);
Shape ExpandShape(const Node& node);
Shape PadShape(const Node& node);
Shape RangeShape(const Node& node);
Shape ReduceShape(const Node& node);
Shape ReshapeShape(const Node& node);
Shape ResizeShape(const Node& node);
Shape SliceShape(const Node& node);
Shape TileShape(const Node& node);
Shape TransposeShape(const Node& node);
// Conv and the pools.
Shape WindowShape(const Node& node);

}  // namespace tf2onnx
