#pragma once

#include "ir/graph.h"

// Result shapes of the ops where libonnx gives up on symbolic sizes or run-time arguments.
namespace tf2onnx {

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
