#pragma once

#include "onnx_ops/builder.h"

// Computations with indices. All are int64, and a count is a vector with one element. The vectors
// may be empty, so nothing here reshapes to a size that could be 0, which fails below opset 14.
namespace tf2onnx {

Value* RowCount(Builder& b, Value* x);
// 0, 1, 2 and so on, one for each row.
Value* RowNumbers(Builder& b, Value* x);
// The sizes of one row.
Value* RowShape(Builder& b, Value* x);
// Merges the first `axes` axes into one.
Value* AsRows(Builder& b, Value* x, int64_t axes);
// `values` has one entry for each row of `rows`. Appends axes so that it broadcasts over them.
Value* PerRow(Builder& b, Value* values, const Value* rows);
Value* RowsBetween(Builder& b, Value* x, Value* begin, Value* end);

Value* TruePositions(Builder& b, Value* flags);
// One more than the largest position, or 0 if there is none.
Value* CountToHold(Builder& b, Value* positions);
// The positions of the keys in rising order. Equal keys keep their order.
Value* RisingOrder(Builder& b, Value* keys);

// Runs of equal neighbours, such as [5 5] [7] [5 5 5].
struct Runs {
  // Where each begins.
  Value* starts;
  // For each element, how far it is from the start of its run.
  Value* places;
};
// No id may be negative.
Runs RunsOf(Builder& b, Value* ids);

// The boundaries of consecutive rows with these lengths: 0, then the running sums.
Value* SplitsOf(Builder& b, Value* lengths);
// For each element of such rows, its row and its place in that row.
struct RaggedPositions {
  Value* rows;
  Value* places;
};
RaggedPositions PositionsWithin(Builder& b, Value* splits);

struct UniqueElements {
  Value* values;
  // Where each of the values first occurs, and how often it does.
  Value* firsts;
  Value* counts;
  // For each element, its position among the values.
  Value* codes;
};
enum class UniqueOrder { kFirstSeen, kRising };
// The elements of a vector, or the rows of a matrix that has columns. None may be NaN.
UniqueElements FindUnique(Builder& b, Value* x, UniqueOrder order);

// Coordinates are a matrix with a row for each point; offsets count points in row-major order.
Value* AsCoordinates(Builder& b, const Values& columns);
Value* ColumnOf(Builder& b, Value* coordinates, int64_t column);
Value* OffsetsOf(Builder& b, Value* coordinates, Value* sizes);
// The exact product of the sizes.
Value* PointCount(Builder& b, Value* sizes);
Value* CoordinatesOf(Builder& b, Value* offsets, Value* sizes);
// The sizes of the axes of `x` that the coordinates, along their last axis, refer to.
Value* IndexedSizes(Builder& b, Value* x, Value* coordinates);
// Whether each point lies inside `x`.
Value* AreInside(Builder& b, Value* coordinates, Value* x);

}  // namespace tf2onnx
