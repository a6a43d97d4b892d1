#pragma once

#include <functional>
#include <vector>

#include "handlers/node_context.h"

// Lets an algorithm see a batch of any rank as a stack: float64 matrices, [count, rows, columns],
// with no size of 0.
namespace tf2onnx {

// Sizes are vectors of one element.
struct MatrixSizes {
  // Fails unless `x` is floats with two axes or more.
  MatrixSizes(Builder& b, Value* x);

  Value* batch;
  Value* rows;
  Value* columns;
  Value* shorter;
};

// Tells the builder that the last two sizes are equal. Fails where they are not.
Value* AsSquare(Builder& b, Value* x);

struct StackResult {
  // Those that follow the batch.
  Values sizes;
  // What it is if an operand is empty: the identity, or else zeros.
  bool is_basis = false;
};

using StackAlgorithm = std::function<Values(Builder&, const Values& stacks)>;

// The operands have the same batch sizes. Gives the first outputs of the node, in their types.
Values OnStacks(const NodeContext& node, const Values& operands,
                const std::vector<StackResult>& results, const StackAlgorithm& algorithm);

// The others take stacks.
// For each element of a matrix of these sizes, its column minus its row.
Value* DiagonalOffsets(Builder& b, Value* rows, Value* columns);
Value* IdentityMatrix(Builder& b, Value* rows, Value* columns);
// Row or column k, for a scalar k, still with three axes.
Value* RowAt(Builder& b, Value* x, Value* k);
Value* ColumnAt(Builder& b, Value* x, Value* k);
Value* LargestMagnitude(Builder& b, Value* x, const Ints& axes);

}  // namespace tf2onnx
