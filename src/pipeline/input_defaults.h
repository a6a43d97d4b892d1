#pragma once

#include <map>

#include "ir/interface.h"

namespace tf2onnx {

// The defaults that a signature gives the inputs of `graph`, by the input's position. One that the
// flags have made unfit, by another shape or layout, is left out, and its input is required.
std::map<int64_t, Tensor> InputDefaults(const Interface& interface, const Graph& graph);

}  // namespace tf2onnx
