#pragma once

#include "base/log.h"
#include "ir/graph.h"

namespace tf2onnx {

// Merges equal nodes, and equal small constants.
bool MergeDuplicates(Graph& graph);

// The same for constants alone, so that a file holds a shared weight once.
bool MergeConstants(Graph& graph);

// Merges equal large weights of dense layers and embeddings.
bool MergeEqualWeights(Graph& graph);

// If one matrix is the transpose of another, as a language model's output weights may be of its
// embeddings, replaces it with a Transpose node, so that the file holds one copy. Runtimes evaluate
// that node on load.
bool ShareTiedWeights(Graph& graph);

// Replaces each Einsum that is a matrix product with a MatMul and the fewest Transposes.
bool TurnEinsumIntoMatMul(Graph& graph);

// Drops the Reshapes and Transposes that a MatMul can do without.
bool SimplifyProducts(Graph& graph, const Log& log);

// Writes to a key-value cache in one ScatterND, where the model stacks its updated parts, and takes
// each part out of it in one Slice.
bool AvoidCopies(Graph& graph);

// Computes each run-time shape once, in int64, from the first tensors that have its sizes.
bool SimplifyShapes(Graph& graph);

// Replaces small groups of nodes with fewer or cheaper ones, such as Mul and Add with a batch norm.
bool ChooseCheaperOps(Graph& graph, int opset);

}  // namespace tf2onnx
