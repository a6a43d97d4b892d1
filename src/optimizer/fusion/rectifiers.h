#pragma once

#include <optional>

#include "onnx_ops/builder.h"

namespace tf2onnx {

struct Bounded {
  Value* x;
  double low;
  double high;
};
// Matches a Relu, Clip, Max or Min with constant bounds.
std::optional<Bounded> MatchBounded(const Value* value);

// The x of max(x, 0), or null.
Value* Rectified(const Value* value);

// The LeakyRelu or PRelu that ends in this node, or null.
Value* AsLeakyRectifier(Builder& builder, const Node& node);

}  // namespace tf2onnx
