#pragma once

#include "onnx_ops/einsum_labels.h"

// An Einsum as sums and matrix products.
namespace tf2onnx {

Labelled SummedTo(Builder& b, const Labelled& x, const Ints& kept);

// Sums over the labels that `result` lacks. `multiply` is given two batches of matrices; null
// stands for a plain MatMul.
Labelled Contracted(Builder& b, Labelled left, Labelled right, const Ints& result,
                    Value* (*multiply)(Builder&, Value*, Value*) = nullptr);

}  // namespace tf2onnx
