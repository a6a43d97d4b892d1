#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Makes a Clip, Relu, HardSigmoid, HardSwish, LeakyRelu or PRelu of each spelling of them.
bool FuseActivations(Graph& graph, int opset);

// Makes a Gelu of each spelling of it. Below opset 20, gives it the form that runtimes recognise.
bool FuseGelu(Graph& graph, int opset);

// Makes a LayerNormalization of each spelling of it. Below opset 17, gives it its shortest form.
bool FuseLayerNormalization(Graph& graph, int opset);

// Folds Mul, Div, Add and Sub by a constant for each channel into the weights and bias of the
// Conv, ConvTranspose or matrix product above. That is how batch norm disappears.
bool FoldAffineIntoWeights(Graph& graph);

// Folds a Pad with zeros into the Conv or MaxPool below it.
bool FoldPadIntoWindow(Graph& graph);

// Makes a GlobalAveragePool of the mean over a feature map.
bool UseGlobalPools(Graph& graph);

}  // namespace tf2onnx
