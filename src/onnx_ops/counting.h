#pragma once

#include "ir/graph.h"

// Recognising the vector 0, 1, 2 and so on.
namespace tf2onnx {

// The n of a Range(0, n, 1), which may have been cast since; null for anything else.
const Value* LimitOfCount(const Value* vector);

// Whether the vector, a Range or a constant, is 0, 1, ..., up to but without `count`.
bool CountsUpTo(const Value* vector, const Dim& count);

}  // namespace tf2onnx
