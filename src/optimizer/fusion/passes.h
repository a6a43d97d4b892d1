#pragma once

#include "base/log.h"
#include "ir/graph.h"
#include "onnx_ops/target.h"

// Each pass logs its near misses; see optimizer/algebra/fusion.h.
namespace tf2onnx {

// Replaces each spelling of Clip, Relu, HardSigmoid, HardSwish, LeakyRelu or PRelu with that op.
bool FuseActivations(Graph& graph, int opset, const Log& log);

// Replaces each spelling of Gelu with that op, or below opset 20 with the one that runtimes fuse.
bool FuseGelu(Graph& graph, int opset, const Log& log);

// Replaces each spelling of a layer, RMS, group or instance norm with its op. Where the opset lacks
// that, it writes the spelling that ONNX Runtime fuses or runs best.
bool FuseLayerNormalization(Graph& graph, const Target& target, const Log& log);

// From opset 23, these replace each spelling of RotaryEmbedding and of Attention with that op.
bool FuseRotaryEmbedding(Graph& graph, int opset, const Log& log);
bool FuseAttention(Graph& graph, const Target& target, const Log& log);

// Makes the constant that narrow weights are shifted or scaled by their zero point or scale.
bool FoldIntoDequantize(Graph& graph, const Log& log);

// Replaces a MatMul of int8 values and int8 weights with MatMulInteger.
bool UseIntegerProducts(Graph& graph, const Target& target, const Log& log);

// Folds Mul, Div, Add and Sub by a constant for each channel into the weights and bias of the
// Conv, ConvTranspose or matrix product above. That is how batch norm disappears.
bool FoldAffineIntoWeights(Graph& graph, const Log& log);

// Folds a Pad with zeros into the Conv or MaxPool that reads it.
bool FoldPadIntoWindow(Graph& graph, const Log& log);

// Replaces the mean over a feature map's spatial axes with GlobalAveragePool.
bool UseGlobalPools(Graph& graph, const Log& log);

}  // namespace tf2onnx
