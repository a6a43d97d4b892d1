#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx::functions {

Value* SigmoidCrossEntropy(const LayerCall& call, Value* labels, Value* logits);
Value* SoftmaxCrossEntropy(const LayerCall& call, Value* labels, Value* logits, int64_t axis);
// The peak signal-to-noise ratio, in decibels.
Value* PeakRatio(const LayerCall& call, Value* x, Value* y, const Ints& axes, double peak);

}  // namespace tf2onnx::functions
