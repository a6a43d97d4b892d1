#pragma once

#include "base/log.h"
#include "ir/graph.h"

// Each pass keeps the graph's meaning, and returns whether it changed anything.
namespace tf2onnx {

// Keeps one of each set of equal nodes and of equal small constants.
bool MergeDuplicates(Graph& graph);

// Gives loops a trip count, has them stack what they write to a list, and drops what they carry
// for nothing.
bool SimplifyLoops(Graph& graph);

// Makes an LSTM, GRU or RNN of each loop that computes one. Says why not, where one nearly does.
bool FuseRecurrentLoops(Graph& graph, const Log& log);

// Makes one bidirectional node of two that run over the same input in opposite directions.
bool JoinDirections(Graph& graph);

// Keeps one of each set of equal large weights of dense layers and embeddings.
bool MergeEqualWeights(Graph& graph);

// Stores a language model's output weights as a Transpose of its embeddings, where they are that.
// Runtimes evaluate it when they load the model.
bool ShareTiedWeights(Graph& graph);

// Makes a MatMul of each Einsum that is a matrix product, with the fewest Transposes around it.
bool TurnEinsumIntoMatMul(Graph& graph);

// Drops the Reshapes and Transposes that a MatMul can do without.
bool SimplifyProducts(Graph& graph);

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

// Moves Transposes through the ops that can run in any layout, until as few as possible remain.
bool OptimizeLayout(Graph& graph);

// Folds the Transpose in front of a flattening and a dense layer into that layer's weights.
bool FoldTransposeIntoDense(Graph& graph);

// Makes a GlobalAveragePool of the mean over a feature map.
bool UseGlobalPools(Graph& graph);

// Computes each run-time shape once, in int64, from the first tensors that have its sizes.
bool SimplifyShapes(Graph& graph);

// Picks the one ONNX op for what is spelled with several, or with a costlier one.
bool ChooseCheaperOps(Graph& graph, int opset);

}  // namespace tf2onnx
