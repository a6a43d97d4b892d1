#pragma once

#include "onnx_ops/builder.h"

namespace tf2onnx {

// A cheaper value that equals the node's one output, or null. It looks only at the node and what
// is just above it, and never costs anything, so the builder tries it on every new node.
Value* Simplify(Builder& builder, const Node& node);

// A constant Reshape argument that turns `from` into `to`, where 0 copies a size and -1 takes the
// rest; nothing if more is unknown than those can say.
std::optional<Ints> ConstantReshapeTarget(const Shape& from, const Dims& to);

}  // namespace tf2onnx
