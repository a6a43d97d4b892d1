// Matrices that are given as a few diagonals. The work grows with their length, not its square.
#include "handlers/registry.h"
#include "handlers/tensorflow/matrices/matrix_batch.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// Puts the rows that a Loop has stacked, [rows, count, 1, columns], back into their matrices.
Value* FromStackedRows(Builder& b, Value* rows) {
  return b.Transpose(b.Squeeze(rows, {2}), {1, 0, 2});
}

// Solves for one row after the other. Element k in row i of `bands` is the weight of the solution's
// row i - k.
Value* SubstitutedForwards(Builder& b, Value* bands, Value* sides) {
  Value* diagonal = b.Slice(bands, 2, 0, 1);
  // The last weight is 0, so that there is one even for a diagonal matrix.
  Value* weights = b.Pad(b.Slice(bands, 2, 1, kToTheEnd), b.Vector({0, 0, 0, 0, 0, 1}));
  const LoopBody step = [&](Builder& in, Value* i, const Values& carried) {
    Value* known = in.Op("MatMul", {RowAt(in, weights, i), carried[0]});
    Value* row = in.Div(in.Sub(RowAt(in, sides, i), known), RowAt(in, diagonal, i));
    Value* latest = in.Slice(in.Concat({row, carried[0]}, 1), 1, 0, -1);
    return LoopStep{{in.Refine(latest, carried[0]->type.shape)}, {row}};
  };
  const MatrixSizes sizes(b, sides);
  Value* zeros = b.Expand(b.Scalar(DType::kFloat64, 0),
                          b.Concat({sizes.batch, b.Sizes(bands, {2}), sizes.columns}));
  return FromStackedRows(b, BuildLoop(b, {.trip_count = sizes.rows, .carried = {zeros}}, step)[1]);
}

// Here element k weighs row i + k.
Value* SubstitutedBackwards(Builder& b, Value* bands, Value* sides) {
  return Reversed(b, SubstitutedForwards(b, Reversed(b, bands, {1}), Reversed(b, sides, {1})), {1});
}

// `bands` has the diagonals as rows, from the highest to the lowest. Each element lies in the
// column of its row in the matrix.
Value* BandedSolution(Builder& b, Value* bands, Value* sides, bool is_lower, bool is_adjoint) {
  const MatrixSizes sizes(b, bands);
  bands = SwapLastAxes(b, is_lower ? bands : Reversed(b, bands, {1}));
  const bool goes_forwards = is_lower != is_adjoint;
  Value* rows = b.Unsqueeze(b.Iota(sizes.columns), {1});
  Value* partners = b.Binary(goes_forwards ? "Sub" : "Add", rows, b.Iota(sizes.rows));
  Value* is_inside = b.And(b.Less(-1, partners), b.Less(partners, sizes.columns));
  if (is_adjoint) {
    Value* places = b.Expand(b.Where(is_inside, partners, 0), b.ShapeOf(bands));
    bands = b.Op("GatherElements", {bands, places}, {{"axis", 1}});
  }
  bands = b.Where(is_inside, bands, 0);
  return (goes_forwards ? SubstitutedForwards : SubstitutedBackwards)(b, bands, sides);
}

Values BandedTriangularSolve(NodeContext& node) {
  Builder& b = node.builder();
  const MatrixSizes sizes(b, node.input(1));
  const auto in_batches_of = [&](Value* x, Value* other) {
    return b.Expand(x, b.Concat({MatrixSizes(b, other).batch, b.Vector({1, 1})}));
  };
  const Values operands = {in_batches_of(node.input(0), node.input(1)),
                           in_batches_of(node.input(1), node.input(0))};
  const StackAlgorithm solve = [&](Builder& in, const Values& stacks) {
    return Values{BandedSolution(in, stacks[0], stacks[1], node.attr<bool>("lower"),
                                 node.attr<bool>("adjoint"))};
  };
  return OnStacks(node, operands, {{{sizes.rows, sizes.columns}}}, solve);
}

// Elimination leaves an upper triangle of three diagonals. An equation is its three weights from
// the current column on, and then its right sides.
Value* TridiagonalSolution(Builder& b, Value* diagonals, Value* sides, bool pivots) {
  Value* size = b.Sizes(sides, {1});
  Value* weights = SwapLastAxes(b, Reversed(b, diagonals, {1}));
  Value* columns = b.Add(b.Unsqueeze(b.Iota(size), {1}), b.Vector({-1, 0, 1}));
  weights = b.Where(b.And(b.Less(-1, columns), b.Less(columns, size)), weights, 0);
  Value* equations = b.Pad(b.Concat({weights, sides}, 2), b.Vector({0, 0, 0, 0, 1, 0}));
  const auto lead = [](Builder& in, Value* equation) { return in.Slice(equation, 2, 0, 1); };
  const auto moved_on = [](Builder& in, Value* equation) {
    Value* rest = in.Pad(in.Slice(equation, 2, 1, 3), in.Vector({0, 0, 0, 0, 0, 1}));
    return in.Concat({rest, in.Slice(equation, 2, 3, kToTheEnd)}, 2);
  };
  const LoopBody step = [&](Builder& in, Value* i, const Values& carried) {
    Value* kept = carried[0];
    Value* other = RowAt(in, equations, in.Add(i, 1));
    if (pivots) {
      Value* swaps = in.Less(in.Op("Abs", {lead(in, kept)}), in.Op("Abs", {lead(in, other)}));
      kept = in.Where(swaps, other, kept);
      other = in.Where(swaps, carried[0], other);
    }
    other = in.Sub(other, in.Mul(in.Div(lead(in, other), lead(in, kept)), kept));
    return LoopStep{{in.Refine(moved_on(in, other), carried[0]->type.shape)}, {kept}};
  };
  Value* first = moved_on(b, b.Slice(equations, 1, 0, 1));
  Value* upper =
      FromStackedRows(b, BuildLoop(b, {.trip_count = size, .carried = {first}}, step)[1]);
  Value* solution =
      SubstitutedBackwards(b, b.Slice(upper, 2, 0, 3), b.Slice(upper, 2, 3, kToTheEnd));
  Value* zero_pivots = b.Cast(b.Equal(lead(b, upper), 0), DType::kFloat32);
  return b.Where(b.Less(0, b.Reduce("ReduceMax", zero_pivots, {1}, true)), kNaN, solution);
}

Values TridiagonalSolve(NodeContext& node) {
  if (node.attr<bool>("perturb_singular")) {
    FailUnsupported("it perturbs singular matrices; pass perturb_singular=False in TensorFlow");
  }
  Builder& b = node.builder();
  Value* sides = node.input_of_rank(1, node.input(0)->rank());
  const MatrixSizes sizes(b, sides);
  const StackAlgorithm solve = [&](Builder& in, const Values& stacks) {
    return Values{
        TridiagonalSolution(in, stacks[0], stacks[1], node.attr<bool>("partial_pivoting"))};
  };
  return OnStacks(node, {b.RefineAxis(node.input(0), -2, 3), sides},
                  {{{sizes.rows, sizes.columns}}}, solve);
}

Values TridiagonalMatMul(NodeContext& node) {
  const MatrixSizes sizes(node.builder(), node.input(3));
  const StackAlgorithm multiply = [](Builder& b, const Values& stacks) {
    // The products with the neighbouring row, which the first or the last row lacks.
    const auto beside = [&](Value* diagonal, int64_t step) {
      const auto rows = [&](Value* x, bool from_second) {
        return from_second ? b.Slice(x, 1, 1, kToTheEnd) : b.Slice(x, 1, 0, -1);
      };
      Value* products = b.Mul(rows(SwapLastAxes(b, diagonal), step < 0), rows(stacks[3], step > 0));
      Value* zeros = b.Expand(b.Scalar(DType::kFloat64, 0), b.ShapeOf(b.Slice(stacks[3], 1, 0, 1)));
      return b.Concat(step > 0 ? Values{products, zeros} : Values{zeros, products}, 1);
    };
    Value* middle = b.Mul(SwapLastAxes(b, stacks[1]), stacks[3]);
    return Values{b.Add(b.Add(middle, beside(stacks[0], 1)), beside(stacks[2], -1))};
  };
  return OnStacks(node, node.inputs(), {{{sizes.rows, sizes.columns}}}, multiply);
}

}  // namespace

void RegisterBandedMatrices(Registry& registry) {
  registry.Add("BandedTriangularSolve", BandedTriangularSolve);
  registry.Add("TridiagonalMatMul", TridiagonalMatMul);
  registry.Add("TridiagonalSolve", TridiagonalSolve);
  registry.Limit("TridiagonalSolve", "no perturb_singular");
}

}  // namespace tf2onnx
