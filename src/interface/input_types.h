#pragma once

#include "base/log.h"
#include "ir/interface.h"

namespace tf2onnx {

// The shape that the file states for a source tensor, in an attribute or as a hint.
Shape DeclaredShape(const Value& source);

// The shape of an input, in the source's layout: what the user gave, or else `found` by lowering
// what is above it, or else what the file states. --batch goes on top.
Shape InputShape(const Interface& interface, const Port& port, const Shape& found, Symbols& symbols,
                 const Log& log);

}  // namespace tf2onnx
