#include "handlers/tensorflow/matrices/jacobi.h"

#include <limits>

#include "handlers/tensorflow/matrices/householder.h"
#include "handlers/tensorflow/matrices/matrix_batch.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// About ten are usual.
constexpr int64_t kMostSweeps = 60;
// A row with a smaller sum of squares is far below the rounding errors of the others.
constexpr double kNegligibleRow = 1e-40;

// Scales each matrix to a largest element of 1, so that squares neither overflow nor vanish.
struct UnitScaled {
  UnitScaled(Builder& b, Value* x) {
    nan_or_zero = b.Reduce("ReduceSum", b.Mul(x, 0), {1, 2}, true);
    x = b.Where(b.Equal(nan_or_zero, 0), x, 0);
    Value* largest = LargestMagnitude(b, x, {1, 2});
    matrices = b.Refine(b.Div(x, b.Where(b.Equal(largest, 0), 1, largest)), x->type.shape);
    scale = b.Squeeze(b.Add(largest, nan_or_zero), {2});
  }

  // Has zeros in place of a matrix that is not finite. The other two are NaN for that.
  Value* matrices;
  Value* scale;
  Value* nan_or_zero;
};

Value* RowProducts(Builder& b, Value* x, Value* y) {
  return b.Reduce("ReduceSum", b.Mul(x, y), {2}, true);
}

// Whether two rows with this product, and these sums of squares, are not yet orthogonal.
Value* AreOblique(Builder& b, Value* product, Value* first, Value* second, Value* squared_cosine) {
  Value* both_count = b.And(b.Less(kNegligibleRow, first), b.Less(kNegligibleRow, second));
  return b.And(both_count,
               b.Less(b.Mul(b.Mul(first, squared_cosine), second), b.Mul(product, product)));
}

// Rotates each row of `top` with the same row of `bottom`, by the smallest angle that makes them
// orthogonal.
Value* RotatedPairs(Builder& b, Value* top, Value* bottom, Value* squared_cosine) {
  Value* first = RowProducts(b, top, top);
  Value* second = RowProducts(b, bottom, bottom);
  Value* product = RowProducts(b, top, bottom);
  Value* gap = b.Mul(b.Sub(second, first), 0.5);
  Value* root = b.Op("Sqrt", {b.Add(b.Mul(gap, gap), b.Mul(product, product))});
  Value* tangent = b.Div(product, b.Where(b.Less(gap, 0), b.Sub(gap, root), b.Add(gap, root)));
  tangent = b.Where(AreOblique(b, product, first, second, squared_cosine), tangent, 0);
  Value* cosine = b.Op("Reciprocal", {b.Op("Sqrt", {b.Add(b.Mul(tangent, tangent), 1)})});
  Value* sine = b.Mul(tangent, cosine);
  return b.Concat({b.Sub(b.Mul(cosine, top), b.Mul(sine, bottom)),
                   b.Add(b.Mul(sine, top), b.Mul(cosine, bottom))},
                  1);
}

// The order of the rows in the next round of a tournament, in which the first half meets the
// second. One row stays, and the others move round it. So after 2 half - 1 rounds, each has met
// every other, and is back in its place.
Value* NextRound(Builder& b, Value* half) {
  Value* last = b.Sub(b.Mul(half, 2), 1);
  const auto around_the_table = [&](Value* i) {
    return b.Where(b.Less(i, half), i, b.Sub(b.Add(last, half), i));
  };
  Value* seats = around_the_table(b.Iota(b.Mul(half, 2)));
  Value* next = b.Add(seats, 1);
  return around_the_table(
      b.Where(b.Equal(seats, last), seats, b.Where(b.Equal(next, last), 0, next)));
}

Value* HasObliqueRows(Builder& b, Value* x, Value* is_diagonal, Value* squared_cosine) {
  Value* squares = RowProducts(b, x, x);
  Value* products = b.Where(is_diagonal, 0, b.Op("MatMul", {x, SwapLastAxes(b, x)}));
  Value* flags = AreOblique(b, products, squares, SwapLastAxes(b, squares), squared_cosine);
  return b.Less(0, b.Reduce("ReduceMax", b.Cast(flags, DType::kFloat32), {0, 1, 2}, false));
}

// Rotates the rows of square matrices until they are orthogonal. A round turns all rows at once, so
// a sweep over all pairs takes n rounds of n^2 operations.
Value* WithOrthogonalRows(Builder& b, Value* x) {
  constexpr double kRounding = 2 * std::numeric_limits<double>::epsilon();
  Value* size = b.Sizes(x, {2});
  Value* half = b.Div(b.Add(size, 1), 2);
  Value* even = b.Mul(half, 2);
  Value* padded = b.Pad(x, b.Concat({b.Vector({0, 0, 0, 0}), b.Sub(even, size), b.Vector({0})}));
  Value* order = NextRound(b, half);
  Value* tops = b.Slice(order, b.Vector({0}), half, {0});
  Value* bottoms = b.Slice(order, half, even, {0});
  Value* rounds = b.Sub(even, 1);
  Value* is_diagonal = b.Equal(DiagonalOffsets(b, even, even), 0);
  Value* squared_cosine = b.Mul(b.Cast(size, DType::kFloat64), kRounding * kRounding);
  // The test after a sweep rounds differently, so it asks for less.
  Value* tolerated = b.Mul(squared_cosine, 16);
  const LoopBody round = [&](Builder& in, Value* /*number*/, const Values& carried) {
    Value* rotated = RotatedPairs(in, in.Gather(carried[0], tops, 1),
                                  in.Gather(carried[0], bottoms, 1), squared_cosine);
    return LoopStep{{in.Refine(rotated, padded->type.shape)}};
  };
  const LoopBody sweep = [&](Builder& in, Value* /*number*/, const Values& carried) {
    const Values swept = BuildLoop(in, {.trip_count = rounds, .carried = carried}, round);
    return LoopStep{swept, {}, HasObliqueRows(in, swept[0], is_diagonal, tolerated)};
  };
  Value* done =
      BuildLoop(b, {.trip_count = b.Vector({kMostSweeps}), .carried = {padded}}, sweep)[0];
  return b.Refine(b.Slice(done, b.Vector({0}), size, {1}), x->type.shape);
}

Value* RowLengths(Builder& b, Value* x) {
  Value* largest = LargestMagnitude(b, x, {2});
  Value* unit = b.Div(x, b.Where(b.Equal(largest, 0), 1, largest));
  return b.Mul(b.Op("Sqrt", {RowProducts(b, unit, unit)}), largest);
}

// Sorts the rows by falling keys, [count, n, 1]. Gives the keys as [count, n], and the rows as
// columns.
Values ColumnsByFallingKey(Builder& b, Value* keys, Value* rows) {
  const Values sorted =
      b.MultiOp("TopK", {b.Squeeze(keys, {2}), b.Sizes(rows, {1})}, {{"axis", 1}}, 2);
  Value* places = b.Expand(b.Unsqueeze(sorted[1], {2}), b.ShapeOf(rows));
  Value* moved = b.Op("GatherElements", {rows, places}, {{"axis", 1}});
  return {sorted[0], SwapLastAxes(b, b.Refine(moved, rows->type.shape))};
}

// The orthogonal rows are the right vectors times the values. Both bases come from QR
// decompositions and not from a division, so they are complete where values are 0.
Values DecompositionOfTall(Builder& b, Value* x, SingularVectors vectors) {
  const MatrixSizes sizes(b, x);
  const UnitScaled unit(b, x);
  Value* square =
      x->dim(1).SameAs(x->dim(2)) ? unit.matrices : Householder(b, unit.matrices).R(sizes.columns);
  Value* rows = WithOrthogonalRows(b, square);
  const Values sorted = ColumnsByFallingKey(b, RowLengths(b, rows), rows);
  Value* values = b.Mul(sorted[0], unit.scale);
  if (vectors == SingularVectors::kNone) return {values};
  Value* right = Householder(b, sorted[1]).Q(sizes.columns);
  const Householder images(b, b.Op("MatMul", {unit.matrices, right}));
  Value* left = images.Q(vectors == SingularVectors::kFull ? sizes.rows : sizes.columns);
  Value* diagonal = b.Mul(images.R(sizes.columns), IdentityMatrix(b, sizes.columns, sizes.columns));
  right = NegatedWhere(b, b.Less(b.Reduce("ReduceSum", diagonal, {1}, true), 0), right);
  return {values, b.Add(left, unit.nan_or_zero), b.Add(right, unit.nan_or_zero)};
}

}  // namespace

Values SingularDecomposition(Builder& b, Value* x, SingularVectors vectors) {
  if (x->dim(1).SameAs(x->dim(2))) return DecompositionOfTall(b, x, vectors);
  const MatrixSizes sizes(b, x);
  Value* is_wide = b.Squeeze(b.Less(sizes.rows, sizes.columns), {0});
  Value* tall = BuildIf(
      b, is_wide, [&](Builder& in) { return Values{SwapLastAxes(in, x)}; },
      [&](Builder&) { return Values{x}; })[0];
  Values parts = DecompositionOfTall(b, tall, vectors);
  if (vectors == SingularVectors::kNone) return parts;
  const Values bases = BuildIf(
      b, is_wide, [&](Builder&) { return Values{parts[2], parts[1]}; },
      [&](Builder&) { return Values{parts[1], parts[2]}; });
  return {parts[0], bases[0], bases[1]};
}

// A shift makes the matrix positive definite, and then its singular vectors are its eigenvectors.
// The values are computed from those, as subtracting the shift would cancel.
Values SymmetricEigenDecomposition(Builder& b, Value* x) {
  Value* size = b.Sizes(x, {2});
  Value* mirrored = b.Where(b.Less(0, DiagonalOffsets(b, size, size)), SwapLastAxes(b, x), x);
  const UnitScaled unit(b, b.Refine(mirrored, x->type.shape));
  Value* squares = b.Reduce("ReduceSum", b.Mul(unit.matrices, unit.matrices), {1, 2}, true);
  Value* shift = b.Add(b.Op("Sqrt", {squares}), 1);
  Value* rows =
      WithOrthogonalRows(b, b.Add(unit.matrices, b.Mul(shift, IdentityMatrix(b, size, size))));
  rows = b.Div(rows, RowLengths(b, rows));
  Value* values = RowProducts(b, b.Op("MatMul", {rows, unit.matrices}), rows);
  const Values sorted = ColumnsByFallingKey(b, b.Op("Neg", {values}), rows);
  return {b.Mul(b.Op("Neg", {sorted[0]}), unit.scale), b.Add(sorted[1], unit.nan_or_zero)};
}

}  // namespace tf2onnx
