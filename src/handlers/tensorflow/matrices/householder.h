#pragma once

#include <limits>

#include "onnx_ops/builder.h"

namespace tf2onnx {

// The QR decomposition of a stack (matrix_batch.h), by Householder's reflections. Its signs are
// those of TensorFlow and LAPACK. Q is orthonormal whatever the rank is.
class Householder {
 public:
  // A column is left as it is if its squares below the diagonal sum to `negligible` or less.
  Householder(Builder& b, Value* x, double negligible = std::numeric_limits<double>::min());

  // The first columns of Q, and the first rows of R.
  Value* Q(Value* columns) const;
  Value* R(Value* rows) const;

 private:
  Builder& b_;
  Value* reflected_;
  // [steps, count, rows, 1]. Each has the length 0 or sqrt(2).
  Value* normals_;
};

}  // namespace tf2onnx
