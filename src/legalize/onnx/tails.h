#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// ONNX Runtime's Sigmoid, Erf and Gelu are off by about 1e-7 however tiny the result, and its Tanh
// can pass 1. Where an output or a later op could tell, they are spelled so that they are not.
void KeepTailsAndRanges(Graph& graph);

}  // namespace tf2onnx
