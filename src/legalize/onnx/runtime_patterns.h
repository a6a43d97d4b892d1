#pragma once

#include <functional>
#include <string_view>

#include "onnx_ops/builder.h"

namespace tf2onnx {

// Predicts what ONNX Runtime's own optimizer sees in a graph when it loads the model.

// The runtime first removes or moves nodes that compute nothing, such as a Transpose or x + 0.
// These search upwards from `value` through such nodes, and return the first match or null.
const Node* FirstAbove(const Value* value, const std::function<bool(const Node*)>& matches);
const Node* NodeAbove(const Value* value, std::string_view op);

// The runtime fuses any x / sqrt(mean(x^n) + e) * g into a layer norm or an RMS norm. It checks the
// ops, but hardly the exponent, the order of operands, the types or the shapes.
// Whether it may take `value` for the square root in that formula.
bool IsRootOfMeanPower(const Value* value);
// Whether the Div belongs to a true norm, for which the fused op gives the right result.
bool IsFusedRightly(const Node& div);

// Passes `x` through Max(x, x), which no fusion looks through.
inline Value* Shielded(Builder& builder, Value* x) { return builder.Max(x, x); }

// Reshapes `x` to its own shape. The runtime keeps this node, so it separates two others and forces
// `x` to be computed in its declared type. It is spelled alike at every opset.
Value* InItsOwnShape(Builder& builder, Value* x);

}  // namespace tf2onnx
