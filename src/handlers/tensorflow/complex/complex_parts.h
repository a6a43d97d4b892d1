#pragma once

#include <string_view>

#include "handlers/node_context.h"

// A complex tensor travels as pairs: floats with a last axis of 2. Handlers work on its parts.
namespace tf2onnx {

// Both have one shape.
struct Parts {
  Value* real;
  Value* imag;
};

Parts SplitPairs(Builder& b, Value* pairs);
Value* JoinParts(Builder& b, const Parts& z);
inline Parts InputParts(NodeContext& node, int64_t index) {
  return SplitPairs(node.builder(), node.input(index));
}

template <typename Function>
Parts MapParts(const Parts& z, Function function) {
  return {function(z.real), function(z.imag)};
}

// The complex form of a function that is linear in each of its two arguments.
template <typename Function>
Parts Bilinear(Builder& b, const Parts& x, const Parts& y, Function product) {
  return {b.Sub(product(x.real, y.real), product(x.imag, y.imag)),
          b.Add(product(x.real, y.imag), product(x.imag, y.real))};
}

Parts FromReal(Builder& b, Value* x);
Parts Conjugate(Builder& b, const Parts& z);
Parts Multiply(Builder& b, const Parts& x, const Parts& y);
Value* IsZero(Builder& b, const Parts& z);

// Runs the real handler of `op` on `inputs`, with the attributes and output types of `node`.
Values RunRealHandler(NodeContext& node, std::string_view op, const Values& inputs);

}  // namespace tf2onnx
