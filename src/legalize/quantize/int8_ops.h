#pragma once

#include "ir/traversal.h"
#include "legalize/quantize/ranges.h"

// The spelled ops that --quantize int8 makes integer kernels of.
namespace tf2onnx {

enum class Int8Role {
  kNone,
  // Sums products, which is where integers save time.
  kLayer,
  // Its result has levels of its own.
  kRescales,
  // Its data and its results share their levels.
  kKeepsLevels,
};

Int8Role Int8RoleOf(const Node& node);

// The positions of the float32 inputs, apart from the filter and the bias of a layer.
Ints DataInputsOf(const Node& node);

// Null if it has none.
const Value* BiasOfLayer(const Node& layer);

// The floats that reach one of `values` without passing through a layer.
ValueSet FloatsLeadingTo(ValueSet values, const Graph& graph);

// Of a float32 constant, which is read for it.
SeenRange RangeOfConstant(const Tensor& tensor);

}  // namespace tf2onnx
