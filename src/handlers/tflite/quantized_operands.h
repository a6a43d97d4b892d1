#pragma once

#include "handlers/node_context.h"
#include "handlers/registry.h"

// An operator on quantized tensors means: dequantize, compute, quantize. So handlers see only real
// numbers. Between operators a tensor is its levels, or with --dequantize its real numbers.
namespace tf2onnx {

// Runs the handler on real numbers, and stores its results as the node's outputs are stored. Only
// biases, which have more than 16 bits, reach it as they are.
Values WithQuantizedOperands(NodeContext& node, const Handler& handler);

// Null for an input that is left out, or that has plain numbers.
const Quantization* QuantizationOfInput(const NodeContext& node, int64_t index);

// The real numbers of `levels`. Weights stay narrow.
Value* RealsOf(Builder& b, Value* levels, const Quantization& quantization);
// The same in plain arithmetic, which makes weights a float constant.
Value* ComputedReals(Builder& b, Value* levels, const Quantization& quantization);
// The same for an input that may be a bias. Null where it is left out.
Value* RealInput(const NodeContext& node, int64_t index);

// For a kernel that copies levels: the real numbers that they stand for in the tensor `to`.
Value* WithScaleOf(Builder& b, Value* real, const Quantization& from, const Quantization& to);
// What remains of `real` once it is stored in the source tensor `stored`.
Value* AsIfStoredIn(Builder& b, Value* real, const Value& stored);

// A parameter with a row for each block, spread over all rows of `levels`.
Value* ForEachLevel(Builder& b, Value* parameter, const Value* levels,
                    const Quantization& quantization);

}  // namespace tf2onnx
