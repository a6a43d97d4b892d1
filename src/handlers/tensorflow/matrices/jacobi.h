#pragma once

#include "onnx_ops/builder.h"

// Singular values and eigenvalues of a stack (matrix_batch.h), by Jacobi's rotations. The vectors
// are columns. A matrix with an element that is not finite gives only NaN.
namespace tf2onnx {

enum class SingularVectors { kNone, kThin, kFull };

// The values in falling order, as [count, n], then the left and the right vectors, if any.
Values SingularDecomposition(Builder& b, Value* x, SingularVectors vectors);

// The values in rising order, as [count, n], and the vectors. Reads only the lower triangle.
Values SymmetricEigenDecomposition(Builder& b, Value* x);

}  // namespace tf2onnx
