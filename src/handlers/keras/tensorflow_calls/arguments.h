#pragma once

#include <string_view>
#include <vector>

#include "handlers/keras/functions/operands.h"
#include "handlers/registry.h"

// Keras 2 records only a call's first argument by position, and the others by name.
namespace tf2onnx::functions {

Value* FirstTensor(LayerCall& call);
Argument Named(LayerCall& call, std::string_view name);
// For an argument that tf.compat.v1 also takes by an older name.
Argument Named(LayerCall& call, std::string_view name, std::string_view old_name);
// TensorFlow converts Python values and NumPy arrays to the type of the other operands.
Values Alike(const LayerCall& call, const std::vector<Argument>& operands);
Value* NamedVector(LayerCall& call, std::string_view name);
// A number, or a tensor that holds one, as an int32.
Value* Int32Scalar(const LayerCall& call, const Argument& number, int64_t fallback = 0);

// Registers a function of a call and its first argument.
template <typename Function>
void AddCall(Registry& registry, const OpNames& ops, Function function) {
  AddLayer(registry, ops,
           [function](LayerCall& call) { return function(call, FirstTensor(call)); });
}

// Each is defined in the file of its name, and listed in RegisterKerasTensorFlowCalls().
Family RegisterArrayCalls, RegisterColorCalls, RegisterGeneratingCalls, RegisterImageCalls,
    RegisterMathCalls, RegisterNnCalls, RegisterOpLayer, RegisterReducingCalls;

}  // namespace tf2onnx::functions
