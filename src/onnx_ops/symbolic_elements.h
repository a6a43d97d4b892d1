#pragma once

#include <optional>

#include "ir/graph.h"

// Follows the elements of small integer tensors, so that Shape -> Slice -> Concat -> Reshape
// chains resolve although some sizes are only symbols.
namespace tf2onnx {

bool HasTrackedElements(const Type& type);

// In row-major order; nothing where the tensor is not tracked.
std::optional<Dims> ElementsOf(const Value* value);

// Whether every element is a size or a small constant, and so fits int32. False for null.
bool HoldsOnlySizes(const Value* value);

// Sets the `elements` of a node's outputs, whose types are known, where they follow from its
// inputs.
void PropagateElements(Node& node);

}  // namespace tf2onnx
