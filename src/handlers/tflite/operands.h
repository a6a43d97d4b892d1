#pragma once

#include "handlers/node_context.h"

// Reading an operator's inputs and options, which no loader has checked.
namespace tf2onnx {

// Fail unless the input is a float, or an integer that can be an index.
Value* FloatInput(const NodeContext& node, int64_t index);
Value* IndexInput(const NodeContext& node, int64_t index);
// A float32 tensor with these axes.
Value* FloatInput(const NodeContext& node, int64_t index, const Dims& dims);

// Fails unless the option is from 1 to kLongestIndexList.
int64_t CountOption(const NodeContext& node, std::string_view name);
// A custom operator's option, which may be written as an integer, a float or a bool.
double NumberOption(const NodeContext& node, std::string_view name,
                    std::optional<double> fallback = std::nullopt);
// The first fields of a custom operator whose options are a C struct of 32-bit integers.
Ints StructOptions(const NodeContext& node, int64_t count);

// The `padding`, `strides` and `dilations` of TensorFlow's op, for a window over these axes, such
// as "hw".
Attributes WindowAttributes(const NodeContext& node, std::string_view axes);

// Applies the node's fused activation.
Value* Activated(const NodeContext& node, Value* x);
// The same for a recurrent layer, which knows further ones.
Value* WithActivation(Builder& b, Value* x, std::string_view activation);
std::string ActivationOf(const NodeContext& node);

// Notes on a layer's narrow weights that its kernel rounds the float data, if it does.
Value* MarkedIfHybrid(const NodeContext& node, Value* weights);
// A layer's bias as a vector of real numbers. Null where it is left out.
Value* BiasOf(const NodeContext& node, int64_t index, int64_t data_index);
// Adds the bias, if there is one, and activates.
Value* Finished(const NodeContext& node, Value* y, Value* bias);

}  // namespace tf2onnx
