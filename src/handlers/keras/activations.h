#pragma once

#include "handlers/keras/layer_call.h"

namespace tf2onnx {

// What Keras 3's dot_product_attention() puts in place of a masked score.
inline constexpr double kMaskedScore = -0.7 * 3.38953e38;

float HardSigmoidSlope(const KerasVersion& version);

// Fails where the activation is a layer.
std::string ActivationName(const Argument& activation);

// Applies the activation that a setting names. None is "linear".
Value* Activate(LayerCall& call, const Argument& activation, Value* x);

// Adds the weight "bias" along `axis` if the layer has one, and applies its `activation`.
Value* WithBiasAndActivation(LayerCall& call, Value* x, int64_t axis = -1);

// Applies the activation of this name in keras.activations, with its default parameters.
Value* ActivateByName(const LayerCall& call, std::string_view name, Value* x);

// Keras's relu() with all its parameters; a `most` of infinity is no limit.
Value* Rectified(const LayerCall& call, Value* x, double slope, double most, double threshold);

// Softmax or LogSoftmax over several axes at once.
Value* SoftmaxOver(const LayerCall& call, const char* op, Value* x, const Ints& axes);

// As the Softmax layer of the call's Keras treats a mask, which may be null. `is_robust` is Keras
// 2's option to replace the masked values, and not to add to them.
Value* MaskedSoftmax(const LayerCall& call, Value* x, const Ints& axes, Value* mask,
                     bool is_robust);

Value* Sparsemax(const LayerCall& call, Value* x, int64_t axis);

}  // namespace tf2onnx
