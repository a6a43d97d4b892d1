#pragma once

#include "onnx_ops/formulas/computations.h"

namespace tf2onnx {

// XLA's reduction of several tensors of one shape by any reducer. Each starts from a scalar of
// `initial`. The axes are distinct, and in range.
Values GeneralReduce(Builder& b, const Values& operands, const Values& initial, const Ints& axes,
                     const Computation& reducer);

}  // namespace tf2onnx
