#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// Keeps one of each set of equal nodes and of equal small constants.
bool MergeDuplicates(Graph& graph);

// Keeps one of each set of equal large weights of dense layers and embeddings.
bool MergeEqualWeights(Graph& graph);

// Stores a language model's output weights as a Transpose of its embeddings, where they are that.
// Runtimes evaluate it when they load the model.
bool ShareTiedWeights(Graph& graph);

// Makes a MatMul of each Einsum that is a matrix product, with the fewest Transposes around it.
bool TurnEinsumIntoMatMul(Graph& graph);

// Drops the Reshapes and Transposes that a MatMul can do without.
bool SimplifyProducts(Graph& graph);

// Computes each run-time shape once, in int64, from the first tensors that have its sizes.
bool SimplifyShapes(Graph& graph);

// Picks the one ONNX op for what is spelled with several, or with a costlier one.
bool ChooseCheaperOps(Graph& graph, int opset);

}  // namespace tf2onnx
