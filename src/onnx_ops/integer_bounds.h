#pragma once

#include <optional>

#include "ir/graph.h"

// How large integers can get, as far as the few nodes above them tell.
namespace tf2onnx {

// No element is farther from 0 than this.
double LargestMagnitude(const Value* value);

// Whether the elements are sizes of a tensor, even one of unknown rank.
bool IsMadeOfSizes(const Value* value);

// How many elements of `x` go into each result of a reduction, where that is known. Null `axes`
// are all of them.
std::optional<int64_t> ReducedCount(const Value* x, const Value* axes);

}  // namespace tf2onnx
