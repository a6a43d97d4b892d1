#pragma once

#include "ir/dimension_numbers.h"
#include "onnx_ops/builder.h"

// XLA's gather and scatter, which read or write a window of `x` for each index vector.
namespace tf2onnx {

// `sizes` has a number for each axis of `x`. A window that would stick out is moved inside.
Value* GatherWindows(Builder& b, Value* x, Value* indices, Value* sizes,
                     const IndexingDimensions& dimensions);

struct ScatteredRows {
  // A matrix of int64 with a row for each write. Rows may repeat.
  Value* coordinates;
  Value* updates;
};

// The writes that a scatter makes. A window that would stick out is dropped whole.
ScatteredRows RowsOfScatter(Builder& b, Value* x, Value* indices, Value* updates,
                            const IndexingDimensions& dimensions);

}  // namespace tf2onnx
