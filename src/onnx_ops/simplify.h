#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Returns a cheaper value that equals the node's one output, or null. It looks only at the node and
// its producers and never makes the graph slower, so the builder tries it on every new node.
Value* Simplify(Builder& builder, const Node& node);

// A constant shape for a Reshape from `from` to `to`, in which 0 copies a size and -1 takes the
// rest. Returns nothing if too many sizes are unknown for that.
std::optional<Ints> ConstantReshapeTarget(const Shape& from, const Dims& to);

}  // namespace tf2onnx
