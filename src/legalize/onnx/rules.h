#pragma once

#include "onnx_ops/builder.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

// The steps of Legalize() that work on one node. A rule that returns a value builds the node's
// result from other ops, and returns null if it does not apply.

// For an op, or a use of it, that `opset` lacks and that other ops compute exactly. It also tries
// the next four rules.
Value* Decompose(Builder& builder, const Node& node, const Target& target);
// For an element type that the kernel lacks or gets wrong, where no wider type can stand in.
Value* AvoidMissingType(Builder& builder, const Node& node, const Target& target);
// From opset 22, ONNX Runtime has no RandomUniform, RandomNormal or their Like forms. It still has
// Dropout, whose mask serves as random bits.
Value* RandomFromDropout(Builder& builder, const Node& node, const Target& target);
// At opset 10, shape inference gives a sliced free axis the symbol of the whole one, so the runtime
// shares buffers of different sizes. It infers nothing if a bound is computed at run time.
Value* SliceWithHiddenBounds(Builder& b, const Node& slice, const Target& target);
// An Einsum of two operands may crash ONNX Runtime if a free size turns out 0.
Value* EinsumAsProduct(Builder& b, const Node& einsum, const Target& target);

// For a float64 node without a float64 kernel. It also tries the next two rules.
Value* ComputeInFloat64(Builder& builder, const Node& node, const Target& target);
// Elementwise functions, from those that have a float64 kernel: Exp, Log, Sqrt, Sin and Tanh.
Value* Float64Function(Builder& builder, const Node& node);
// Conv, ConvTranspose and AveragePool, by gathering their patches.
Value* Float64Window(Builder& builder, const Node& node);

// Changes a node in place to how `opset` spells its op, for example with an attribute instead of an
// input. Fails with kWrongOpset if that opset can't express it.
void Respell(Builder& builder, Node& node, int opset);

// If, Loop and the sequence ops only pass values on, so they are neither respelled nor widened.
bool HasRegionsOrLists(const Node& node);
// For such a node: fails with kWrongOpset if `opset` does not allow the values that it passes on.
void CheckRegionsAndLists(const Node& node, int opset);

}  // namespace tf2onnx
