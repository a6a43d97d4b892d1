#pragma once

#include "ir/tensor.h"
#include "loader/tflite/tflite_file.h"

namespace tf2onnx {

// Where a sparse tensor's stored values lie, as positions in the dense tensor of this shape. Fails
// if it would have more than `most`.
Ints StoredPositions(const tflite::SparsityParameters& sparsity, const Ints& shape, int64_t most);

// The dense tensor, with zeros between the `stored` values.
Tensor Densified(const Tensor& stored, Ints positions, const Ints& shape);

}  // namespace tf2onnx
