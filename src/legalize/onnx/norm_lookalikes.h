#pragma once

#include "ir/graph.h"

// ONNX Runtime makes a layer norm or an RMS norm of any x / sqrt(mean(x^n) + e) * g. It checks the
// ops, and hardly the exponent, the order of operands, the types or the shapes.
namespace tf2onnx {

// Whether the runtime may take `value` for the root in that formula.
bool IsRootOfMeanPower(const Value* value);

// Whether the Div is that of a norm which the runtime's own op computes rightly.
bool IsFusedRightly(const Node& div);

}  // namespace tf2onnx
