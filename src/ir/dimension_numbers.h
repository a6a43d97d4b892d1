#pragma once

#include "ir/type.h"

// The roles that XLA's ops give to the axes of their operands. The numbers are as a file has them;
// the formulas that take these structs check them.
namespace tf2onnx {

// The result has the batch axes, then the other axes of the left operand, then those of the right.
struct DotDimensions {
  Ints left_contracted;
  Ints right_contracted;
  Ints left_batch;
  Ints right_batch;
};

// Each lists a tensor's axes in ONNX's order.
struct ConvDimensions {
  // Batch, features, spatial axes.
  Ints input;
  // Output features, input features, spatial axes.
  Ints kernel;
  Ints output;
};

// For a gather or a scatter. Each index vector gives the start of a window in the operand.
struct IndexingDimensions {
  // The axes of the gathered result, or of the updates, that run within a window.
  Ints window_axes;
  // The operand's axes along which a window has size 1, and no axis of its own.
  Ints collapsed;
  // The operand's axis for each element of an index vector.
  Ints indexed;
  // Axes of the operand and of the indices that run in step. They are collapsed too.
  Ints operand_batch;
  Ints indices_batch;
  // The axis of the indices that holds the vectors. If it is their rank, each is one number.
  int64_t vector_axis = 0;
};

}  // namespace tf2onnx
