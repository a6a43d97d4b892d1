// Inverses, determinants and factors of matrices: one step for each column, on whole batches.
#include "handlers/registry.h"
#include "handlers/tensorflow/matrices/matrix_batch.h"
#include "ir/axes.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// The axes and positions of a batch of square matrices.
class SquareMatrices {
 public:
  SquareMatrices(Builder& b, Value* x) {
    row_axis = AsSquare(b, x)->rank() - 2;
    column_axis = row_axis + 1;
    size = b.Sizes(x, {row_axis});
    batch_shape = b.Sizes(x, Iota(0, row_axis));
    columns = b.Iota(size);
    rows = b.Unsqueeze(columns, {1});
  }

  // Row k and column k, each still with both matrix axes.
  Value* Row(Builder& b, Value* x, Value* k) const {
    return b.Gather(x, b.Unsqueeze(k, {0}), row_axis);
  }
  Value* Column(Builder& b, Value* x, Value* k) const {
    return b.Gather(x, b.Unsqueeze(k, {0}), column_axis);
  }

  Value* Transposed(Builder& b, Value* x) const {
    Ints order = Iota(0, x->rank());
    std::swap(order[row_axis], order[column_axis]);
    return b.Transpose(x, order);
  }

  // A 1 by 1 matrix for each of the batch.
  Value* Filled(Builder& b, DType dtype, int64_t number) const {
    return b.Expand(b.Scalar(dtype, number), b.Concat({batch_shape, b.Vector({1, 1})}));
  }

  int64_t row_axis;
  int64_t column_axis;
  Value* size;
  Value* batch_shape;
  // The column indices as a row, and the row indices as a column.
  Value* columns;
  Value* rows;
};

struct Elimination {
  Value* matrix;
  Value* pivot;
  Value* swapped;
};

// A step of Gauss-Jordan elimination with partial pivoting: column k becomes a unit vector.
Elimination EliminateColumn(Builder& b, const SquareMatrices& square, Value* x, Value* k) {
  const Shape shape = x->type.shape;
  const Attributes down = {{"axis", square.row_axis}};
  Value* sizes = b.Where(b.Less(square.rows, k), -1, b.Op("Abs", {square.Column(b, x, k)}));
  Value* best = b.Op("ArgMax", {sizes}, down);
  Value* old_row = square.Row(b, x, k);
  Value* row = b.Op("GatherElements", {x, b.Expand(best, b.ShapeOf(old_row))}, down);
  x = b.Where(b.Equal(square.rows, best), old_row, x);
  Value* pivot = square.Column(b, row, k);
  // The determinant of a singular matrix must not become NaN.
  Value* divisor = b.Where(b.Equal(pivot, 0), 1, pivot);
  Value* others = b.Sub(x, b.Mul(b.Div(square.Column(b, x, k), divisor), row));
  x = b.Where(b.Equal(square.rows, k), b.Div(row, pivot), others);
  return {b.Refine(x, shape), pivot, b.Not(b.Equal(best, k))};
}

Value* Solve(NodeContext& node, const SquareMatrices& square, Value* right_side) {
  Builder& b = node.builder();
  Value* matrix = InWorkingPrecision(b, node.input(0));
  if (node.attr<bool>("adjoint")) matrix = square.Transposed(b, matrix);
  const LoopBody step = [&](Builder& in, Value* k, const Values& carried) {
    return LoopStep{{EliminateColumn(in, square, carried[0], k).matrix}};
  };
  Value* both = b.Concat({matrix, InWorkingPrecision(b, right_side)}, square.column_axis);
  both = RepeatSteps(b, square.size, {both}, step)[0];
  Value* solution =
      b.Slice(both, square.size, b.Sizes(both, {square.column_axis}), {square.column_axis});
  return b.Refine(b.Cast(solution, node.output_dtype()), right_side->type.shape);
}

Value* MatrixSolve(NodeContext& node) {
  const SquareMatrices square(node.builder(), node.input(0));
  return Solve(node, square, node.input_of_rank(1, node.input(0)->rank()));
}

Value* MatrixInverse(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const SquareMatrices square(b, x);
  Value* identity = b.Cast(b.Equal(square.rows, square.columns), x->dtype());
  return Solve(node, square, b.Refine(b.Expand(identity, b.ShapeOf(x)), x->type.shape));
}

Values LogMatrixDeterminant(NodeContext& node) {
  Builder& b = node.builder();
  const SquareMatrices square(b, node.input(0));
  Value* x = InWorkingPrecision(b, node.input(0));
  const LoopBody step = [&](Builder& in, Value* k, const Values& carried) {
    const auto [matrix, pivot, swapped] = EliminateColumn(in, square, carried[0], k);
    Value* sign = NegatedWhere(in, swapped, in.Mul(carried[1], in.Op("Sign", {pivot})));
    return LoopStep{{matrix, sign, in.Add(carried[2], in.Op("Log", {in.Op("Abs", {pivot})}))}};
  };
  const Values start = {x, square.Filled(b, x->dtype(), 1), square.Filled(b, x->dtype(), 0)};
  const Values end = RepeatSteps(b, square.size, start, step);
  const auto finish = [&](Value* y) {
    y = b.Cast(b.Squeeze(y, {square.row_axis, square.column_axis}), node.output_dtype());
    return b.Refine(y, Pick(x->dims(), Iota(0, square.row_axis)));
  };
  return {finish(end[1]), finish(end[2])};
}

Value* MatrixDeterminant(NodeContext& node) {
  Builder& b = node.builder();
  if (node.input(0)->dtype() != DType::kFloat64 || !node.target().Has(Quirk::kNoFloat64Det))
    return b.Op("Det", {node.input(0)});
  const Values parts = LogMatrixDeterminant(node);
  return b.Mul(parts[0], b.Op("Exp", {parts[1]}));
}

// Forward or back substitution. The unused triangle may hold anything, and the batches are
// broadcast.
Value* MatrixTriangularSolve(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t rank = std::max(node.input(0)->rank(), node.input(1)->rank());
  const auto operand = [&](int64_t input) {
    Value* x = node.input(input);
    if (x->rank() < 2) FailInvalid("it takes matrices, not ", ToString(x->type));
    return InWorkingPrecision(b, b.Unsqueeze(x, Iota(0, rank - x->rank())));
  };
  Value* matrix = operand(0);
  const SquareMatrices square(b, matrix);
  const bool adjoint = node.attr<bool>("adjoint");
  const bool downwards = node.attr<bool>("lower") != adjoint;
  if (adjoint) matrix = square.Transposed(b, matrix);
  Value* right_side = b.RefineAxis(operand(1), -2, matrix->dim(-1));
  right_side = b.Expand(right_side, b.Concat({square.batch_shape, b.Vector({1, 1})}));
  Value* last = b.Sub(b.Squeeze(square.size, {0}), 1);
  const LoopBody step = [&](Builder& in, Value* i, const Values& carried) {
    Value* k = downwards ? i : in.Sub(last, i);
    Value* x = carried[0];
    Value* column = square.Column(in, matrix, k);
    Value* solved = square.Row(in, x, k);
    solved = in.Div(solved, square.Row(in, column, k));
    Value* is_open = downwards ? in.Less(k, square.rows) : in.Less(square.rows, k);
    x = in.Where(is_open, in.Sub(x, in.Mul(column, solved)), x);
    x = in.Where(in.Equal(square.rows, k), solved, x);
    return LoopStep{{in.Refine(x, right_side->type.shape)}};
  };
  return b.Cast(RepeatSteps(b, square.size, {right_side}, step)[0], node.output_dtype());
}

// Reads only the lower triangle. It gives NaN for a matrix that is not positive definite.
Value* Cholesky(NodeContext& node) {
  Builder& b = node.builder();
  const SquareMatrices square(b, node.input(0));
  Value* x = InWorkingPrecision(b, node.input(0));
  const LoopBody step = [&](Builder& in, Value* k, const Values& carried) {
    Value* factor = carried[0];
    Value* explained = in.Op("MatMul", {factor, square.Transposed(in, square.Row(in, factor, k))});
    Value* rest = in.Sub(square.Column(in, x, k), explained);
    Value* pivot = square.Row(in, rest, k);
    Value* column = in.Where(in.Less(square.rows, k), 0, in.Div(rest, in.Op("Sqrt", {pivot})));
    factor = in.Refine(in.Where(in.Equal(square.columns, k), column, factor), x->type.shape);
    return LoopStep{{factor, in.Or(carried[1], in.Binary("LessOrEqual", pivot, 0))}};
  };
  Value* zeros = b.Refine(b.Expand(b.Scalar(x->dtype(), 0), b.ShapeOf(x)), x->type.shape);
  const Values end = RepeatSteps(b, square.size, {zeros, square.Filled(b, DType::kBool, 0)}, step);
  Value* is_void = b.And(end[1], b.Not(b.Less(square.rows, square.columns)));
  return b.Refine(b.Cast(b.Where(is_void, kNaN, end[0]), node.output_dtype()), x->type.shape);
}

}  // namespace

void RegisterLinearAlgebra(Registry& registry) {
  registry.Add({"MatrixDeterminant", "BatchMatrixDeterminant"}, MatrixDeterminant);
  registry.Add("LogMatrixDeterminant", LogMatrixDeterminant);
  registry.Add({"MatrixInverse", "BatchMatrixInverse"}, MatrixInverse);
  registry.Add({"MatrixSolve", "BatchMatrixSolve"}, MatrixSolve);
  registry.Add({"MatrixTriangularSolve", "BatchMatrixTriangularSolve"}, MatrixTriangularSolve);
  registry.Add({"Cholesky", "BatchCholesky"}, Cholesky);
}

}  // namespace tf2onnx
