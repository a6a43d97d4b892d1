#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

// Reduces tensors of one rank over the same axes.
struct Reducer {
  const LayerCall& call;
  Ints axes;
  bool keeps_axes = false;

  // Runs a TensorFlow op such as "Sum". "Max" and "Min" also take bool.
  Value* operator()(const std::string& op, Value* x) const;
  Reducer Keeping() const { return {call, axes, true}; }
  // Finishes a result that was computed with Keeping().
  Value* Finish(Value* kept) const {
    return keeps_axes ? kept : call.builder().Squeeze(kept, axes);
  }

  Value* Variance(Value* x) const;
  // The mean and the variance.
  Values Moments(Value* x) const;
  Value* LogSumExp(Value* x) const;
  Value* CountNonzero(Value* x, DType dtype) const;
  // The order may be 0 or infinite.
  Value* VectorNorm(Value* x, double order) const;
};

// NumPy's norm of vectors, or of matrices for two axes. An order of None is the Euclidean one.
Value* NormOver(const LayerCall& call, Value* x, const Argument& order, const Ints& axes,
                bool keep);

}  // namespace tf2onnx::functions
