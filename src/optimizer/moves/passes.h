#pragma once

#include "ir/graph.h"

// The passes of an export for ops that only move elements. A phone's GPU holds tensors of at most
// four axes, and every Transpose or Gather costs it a pass over memory.
namespace tf2onnx {

// Drops a Quantize and Dequantize between two moves, where the elements are on that grid already.
bool DropRepeatedRounding(Graph& graph);

// Turns a Gather whose constant indices are evenly spaced into a Slice.
bool TurnGathersIntoSlices(Graph& graph);

// Recognises channel shuffles and pixel shuffles in their Reshapes and Transposes. What reorders
// the channels becomes a Gather, which the layout pass can move.
bool FindShuffles(Graph& graph);

// Folds a Gather that reorders channels into the filters of the convolution above or below it.
bool FoldShufflesIntoFilters(Graph& graph);

// Turns the Gathers of the remaining shuffles into Transposes, which are faster.
bool TurnShufflesIntoTransposes(Graph& graph);

// Takes x[..., 0::2] and x[..., 1::2] as the rows of one Transpose. XNNPACK has no Slice with
// steps, and LiteRT's own copies single elements slowly.
bool DeinterleaveByTransposing(Graph& graph);

// Composes chains of Reshapes, Transposes and Slices, where that saves work.
bool ComposeMoves(Graph& graph);

// Runs ops on at most four axes where it can, by merging the axes that an op treats alike.
bool UseFourAxes(Graph& graph);

// Folds the attention masks that a model builds from constants, which are larger than what the
// Builder folds.
bool FoldMasks(Graph& graph);

}  // namespace tf2onnx
