#pragma once

#include "onnx_ops/builder.h"
#include "onnx_ops/target.h"

// The steps of LegalizeForOnnx() for the ops of onnx_ops/quantization.h, in their order.
namespace tf2onnx {

// ONNX Runtime turns DequantizeLinear, an op and QuantizeLinear into one integer kernel. This
// arranges the nodes so that it does so where that is right, and keeps them apart elsewhere.
bool ArrangeIntegerKernels(Graph& graph, const Target& target);

// Writes QuantizeLinear and DequantizeLinear, or arithmetic where the target can't run those.
bool SpellQuantization(Graph& graph, const Target& target);

// From opset 21, stores 8-bit weights in 4 bits if they fit. No other step knows those types.
void PackFourBitWeights(Graph& graph, const Target& target);

bool HasQuantization(const Graph& graph);
// For a constant.
bool IsPositiveScale(const Value* scale);

// (levels - zero) * scale in plain ops. Constant levels stay as narrow as the target allows.
Value* DequantizedByArithmetic(Builder& b, const Node& dequantize, const Target& target);

// Gives each Quantize of this 8-bit type the type of the other sign, if only Dequantize reads it.
bool FlipSignsOfPairs(Graph& graph, DType from);
// The same for narrow weights. Null if their zero point is no constant.
Value* WeightsWithOtherSign(Builder& b, const Node& dequantize);

}  // namespace tf2onnx
