#pragma once

#include "onnx_ops/formulas/computations.h"
#include "onnx_ops/formulas/general_pads.h"
#include "onnx_ops/target.h"

// XLA's ops that slide a window over all axes of a tensor. As on a CPU, padding takes no part.
namespace tf2onnx {

// Each list has a number for each axis. A dilation of the input is interior padding.
struct GeneralWindow {
  Ints sizes;
  Ints strides;
  Ints dilations;
  GeneralPadding padding;
};

// Each window's result starts from the scalar `initial`.
Value* ReduceWindows(Builder& b, const Target& target, Value* x, Value* initial,
                     const GeneralWindow& window, const Computation& reducer);

// For each window, the row-major position in `x` of the element that it selects, or -1 if it holds
// only padding. `keeps` says whether the element so far beats the next one.
Value* SelectInWindows(Builder& b, Value* x, const GeneralWindow& window, const Computation& keeps);

}  // namespace tf2onnx
