#pragma once

#include "handlers/node_context.h"
#include "handlers/tensorflow/common/scattered_writes.h"

// A sparse tensor is three dense ones. The work on it follows the number of its entries, as its
// shape may be as wide as a hash.
namespace tf2onnx {

struct Sparse {
  Value* coordinates;
  Value* values;
  Value* shape;
};

// Takes the sparse tensor's rank from the coordinates or the shape, and refines both with it.
Value* WithRankOf(Builder& b, Value* shape, Value* coordinates);
// From the input `first` and the two that follow it, `step` apart.
Sparse SparseInput(NodeContext& node, int64_t first = 0, int64_t step = 1);
Sparse EntriesAt(Builder& b, const Sparse& x, Value* positions);
// 1 for the axes among `axes`, which may count from the end, and 0 for the others.
Value* AxisMarks(Builder& b, const Sparse& x, Value* axes);

// The positions of the rows of a matrix in lexical order. Equal rows keep their order.
Value* LexicalOrder(Builder& b, Value* coordinates);

// Runs of equal rows in a sorted matrix.
struct PointGroups {
  Value* starts;
  Value* ends;
  // For each row, the number of its run.
  Value* ids;
};
PointGroups GroupsOfPoints(Builder& b, Value* sorted);
// One value for each group, with kAdd or kMax.
Value* CombinedInGroups(NodeContext& node, const PointGroups& groups, Value* values,
                        Combiner combiner);

}  // namespace tf2onnx
