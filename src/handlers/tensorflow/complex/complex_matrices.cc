// Linear algebra on complex matrices. A + iB acts on X + iY as the real matrix [A -B; B A] acts on
// [X; Y], and its adjoint acts as the transpose of that.
#include <utility>

#include "handlers/registry.h"
#include "handlers/tensorflow/complex/complex_parts.h"
#include "ir/axes.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

int64_t RowAxis(const Value* x) { return NormalizeAxis(-2, x->rank()); }

Value* Stacked(Builder& b, const Parts& z) { return b.Concat({z.real, z.imag}, RowAxis(z.real)); }

Value* AsRealMatrix(Builder& b, const Parts& z) {
  Value* left = Stacked(b, z);
  return b.Concat({left, Stacked(b, {b.Op("Neg", {z.imag}), z.real})}, RowAxis(left) + 1);
}

// For each element of a square matrix, its column index minus its row index.
Value* DiagonalNumbers(Builder& b, Value* x) {
  Value* positions = b.Iota(b.Sizes(x, {RowAxis(x)}));
  return b.Sub(positions, b.Unsqueeze(positions, {1}));
}

Value* Solve(NodeContext& node, const Parts& matrix, const Parts& right_side) {
  Builder& b = node.builder();
  Value* real_matrix = AsRealMatrix(b, matrix);
  Value* both = RunRealHandler(node, "MatrixSolve", {real_matrix, Stacked(b, right_side)})[0];
  const Ints axis = {RowAxis(both)};
  Value* size = b.Sizes(right_side.real, axis);
  const auto rows = [&](Value* begin, Value* end) {
    return b.Refine(b.Slice(both, begin, end, axis), right_side.real->type.shape);
  };
  return JoinParts(b, {rows(b.Vector({0}), size), rows(size, b.Vector({kToTheEnd}))});
}

Value* MatrixSolve(NodeContext& node) {
  return Solve(node, InputParts(node, 0), InputParts(node, 1));
}

Value* MatrixInverse(NodeContext& node) {
  Builder& b = node.builder();
  const Parts z = InputParts(node, 0);
  Value* identity = b.Cast(b.Equal(DiagonalNumbers(b, z.real), 0), z.real->dtype());
  return Solve(node, z, FromReal(b, b.Expand(identity, b.ShapeOf(z.real))));
}

// Uses the general solver, as the equivalent real matrix is not triangular.
Value* MatrixTriangularSolve(NodeContext& node) {
  Builder& b = node.builder();
  const Parts matrix = InputParts(node, 0);
  const Parts right_side = InputParts(node, 1);
  const auto in_batches_of = [&](Value* x, Value* other) {
    return b.Expand(x, b.Concat({b.Sizes(other, Iota(0, RowAxis(other))), b.Vector({1, 1})}));
  };
  Value* diagonals = DiagonalNumbers(b, matrix.real);
  Value* is_unused = node.attr<bool>("lower") ? b.Less(0, diagonals) : b.Less(diagonals, 0);
  const Parts triangle = MapParts(
      matrix, [&](Value* x) { return in_batches_of(b.Where(is_unused, 0, x), right_side.real); });
  return Solve(node, triangle,
               MapParts(right_side, [&](Value* x) { return in_batches_of(x, matrix.real); }));
}

// Interleaves the real and imaginary rows and columns, which keeps the real factor triangular.
Value* Cholesky(NodeContext& node) {
  Builder& b = node.builder();
  Parts z = InputParts(node, 0);
  z.imag = b.Where(b.Equal(DiagonalNumbers(b, z.real), 0), 0, z.imag);
  const int64_t axis = RowAxis(z.real);
  Value* size = b.Sizes(z.real, {axis});
  Value* positions = b.Iota(size);
  Value* turns = b.Add(b.Unsqueeze(positions, {1}), b.Concat({b.Vector({0}), size}));
  turns = b.Reshape(turns, Ints{-1});
  Value* interleaved = b.Gather(b.Gather(AsRealMatrix(b, z), turns, axis), turns, axis + 1);
  Value* even = b.Mul(positions, 2);
  Value* columns = b.Gather(RunRealHandler(node, "Cholesky", {interleaved})[0], even, axis + 1);
  Value* real = b.Gather(columns, even, axis);
  return JoinParts(b, {real, b.Gather(columns, b.Add(even, 1), axis)});
}

// The real matrix has each singular value or eigenvalue twice.
Value* SpectrumOf(NodeContext& node, const Parts& z, const char* vectors_attribute) {
  if (node.attr<bool>(vectors_attribute) && (node.Needs(1) || node.Needs(2))) {
    FailUnsupported("of a complex matrix only the values are computed; cut off the vectors");
  }
  Builder& b = node.builder();
  Value* twice = node.LowerAs(Dialect::kTensorFlow, node.op(), {AsRealMatrix(b, z)},
                              {{vectors_attribute, false}})[0];
  Value* values =
      b.Slice(twice, b.Vector({0}), b.Vector({kToTheEnd}), {twice->rank() - 1}, b.Vector({2}));
  return JoinParts(b, FromReal(b, values));
}

Value* SingularValues(NodeContext& node) {
  return SpectrumOf(node, InputParts(node, 0), "compute_uv");
}

// Reads only the lower triangle.
Value* HermitianEigenvalues(NodeContext& node) {
  Builder& b = node.builder();
  const Parts z = InputParts(node, 0);
  Value* is_below = b.Less(DiagonalNumbers(b, z.real), 0);
  Ints order = Iota(0, z.real->rank());
  std::swap(order[RowAxis(z.real)], order.back());
  Value* imag = b.Where(is_below, z.imag, 0);
  // The real handler reads only the lower triangles of the blocks with the real part.
  return SpectrumOf(node, {z.real, b.Sub(imag, b.Transpose(imag, order))}, "compute_v");
}

}  // namespace

void RegisterComplexMatrices(Registry& registry) {
  registry.Add("MatrixSolve", MatrixSolve, Operands::kComplex);
  registry.Add("MatrixInverse", MatrixInverse, Operands::kComplex);
  registry.Add("MatrixTriangularSolve", MatrixTriangularSolve, Operands::kComplex);
  registry.Add("Cholesky", Cholesky, Operands::kComplex);
  registry.Add("Svd", SingularValues, Operands::kComplex);
  registry.Add("SelfAdjointEigV2", HermitianEigenvalues, Operands::kComplex);
  registry.Limit({"Svd", "SelfAdjointEigV2"}, "no vectors of complex matrices");
}

}  // namespace tf2onnx
