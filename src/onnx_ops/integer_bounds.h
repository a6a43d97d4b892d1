#pragma once

#include <optional>

#include "ir/graph.h"

// What is known about the values of an integer tensor, from the few nodes above it.
namespace tf2onnx {

// An upper bound for the absolute values of the elements.
double LargestMagnitude(const Value* value);

// Whether the elements are sizes of a tensor, even one of unknown rank.
bool IsMadeOfSizes(const Value* value);

// How many elements of `x` go into each result of a reduction, where that is known. Null `axes`
// are all of them.
std::optional<int64_t> ReducedCount(const Value* x, const Value* axes);

// Returns n if the vector is Range(0, n, 1) or a Cast of that. Otherwise null.
const Value* LimitOfCount(const Value* vector);

// Whether the vector, a Range or a constant, is 0, 1, ..., up to but without `count`.
bool CountsUpTo(const Value* vector, const Dim& count);

}  // namespace tf2onnx
