// The decompositions of matrices, and what is computed from them.
#include <limits>

#include "handlers/registry.h"
#include "handlers/tensorflow/matrices/householder.h"
#include "handlers/tensorflow/matrices/jacobi.h"
#include "handlers/tensorflow/matrices/matrix_batch.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

void WarnOfFreeSigns(const NodeContext& node) {
  node.Warn(
      "singular vectors and eigenvectors may have other signs than in TensorFlow, and another "
      "basis where values are equal; an output that depends on that choice will differ");
}

Values Svd(NodeContext& node) {
  const MatrixSizes sizes(node.builder(), node.input(0));
  SingularVectors vectors = SingularVectors::kNone;
  std::vector<StackResult> results = {{{sizes.shorter}}};
  // XlaSvd has neither attribute.
  if (node.attr_or("compute_uv", true) && (node.Needs(1) || node.Needs(2))) {
    const bool is_full = node.attr_or("full_matrices", true);
    vectors = is_full ? SingularVectors::kFull : SingularVectors::kThin;
    for (Value* side : {sizes.rows, sizes.columns}) {
      results.push_back({{side, is_full ? side : sizes.shorter}, true});
    }
    WarnOfFreeSigns(node);
  }
  return OnStacks(node, {node.input(0)}, results, [&](Builder& b, const Values& stacks) {
    return SingularDecomposition(b, stacks[0], vectors);
  });
}

Values SelfAdjointEig(NodeContext& node) {
  Value* x = AsSquare(node.builder(), node.input(0));
  Value* size = MatrixSizes(node.builder(), x).rows;
  std::vector<StackResult> results = {{{size}}};
  if (node.attr_or("compute_v", true) && node.Needs(1)) {
    results.push_back({{size, size}});
    WarnOfFreeSigns(node);
  }
  return OnStacks(node, {x}, results, [&](Builder& b, const Values& stacks) {
    const bool reads_lower = node.attr_or("lower", true);
    return SymmetricEigenDecomposition(b, reads_lower ? stacks[0] : SwapLastAxes(b, stacks[0]));
  });
}

// The first version gives the values as a row above the vectors.
Values JoinedSelfAdjointEig(NodeContext& node) {
  Value* x = AsSquare(node.builder(), node.input(0));
  Value* size = MatrixSizes(node.builder(), x).rows;
  WarnOfFreeSigns(node);
  const StackResult joined = {{node.builder().Add(size, 1), size}};
  return OnStacks(node, {x}, {joined}, [](Builder& b, const Values& stacks) {
    const Values parts = SymmetricEigenDecomposition(b, stacks[0]);
    return Values{b.Concat({b.Unsqueeze(parts[0], {1}), parts[1]}, 1)};
  });
}

Values Qr(NodeContext& node) {
  const MatrixSizes sizes(node.builder(), node.input(0));
  Value* inner = node.attr<bool>("full_matrices") ? sizes.rows : sizes.shorter;
  const double negligible = node.output_dtype() == DType::kFloat64
                                ? std::numeric_limits<double>::min()
                                : std::numeric_limits<float>::min();
  const std::vector<StackResult> results = {{{sizes.rows, inner}, true}, {{inner, sizes.columns}}};
  return OnStacks(node, {node.input(0)}, results, [&](Builder& b, const Values& stacks) {
    const Householder factors(b, stacks[0], negligible);
    return Values{factors.Q(inner), factors.R(inner)};
  });
}

// Gaussian elimination with partial pivoting. The row numbers travel as one more column.
Values PivotedElimination(Builder& b, const Values& stacks) {
  const MatrixSizes sizes(b, stacks[0]);
  Value* size = b.Squeeze(sizes.rows, {0});
  Value* rows = b.Unsqueeze(b.Iota(size), {1});
  Value* columns = b.Iota(b.Add(size, 1));
  const LoopBody step = [&](Builder& in, Value* k, const Values& carried) {
    Value* x = carried[0];
    Value* candidates = in.Where(in.Less(rows, k), -1, in.Op("Abs", {ColumnAt(in, x, k)}));
    Value* best = in.Op("ArgMax", {candidates}, {{"axis", 1}});
    Value* old_row = RowAt(in, x, k);
    Value* row = in.Op("GatherElements", {x, in.Expand(best, in.ShapeOf(old_row))}, {{"axis", 1}});
    x = in.Where(in.Equal(rows, k), row, in.Where(in.Equal(rows, best), old_row, x));
    Value* factors = in.Div(ColumnAt(in, x, k), ColumnAt(in, row, k));
    Value* is_open = in.And(in.Less(k, columns), in.Less(columns, size));
    Value* reduced = in.Sub(x, in.Mul(factors, in.Where(is_open, row, 0)));
    x = in.Where(in.Less(k, rows), in.Where(in.Equal(columns, k), factors, reduced), x);
    return LoopStep{{in.Refine(x, carried[0]->type.shape)}};
  };
  Value* numbers =
      b.Expand(b.Cast(rows, DType::kFloat64), b.Concat({sizes.batch, sizes.rows, b.Vector({1})}));
  Value* start = b.Concat({stacks[0], numbers}, 2);
  Value* end = BuildLoop(b, {.trip_count = size, .carried = {start}}, step)[0];
  return {b.Slice(end, 2, 0, -1), ColumnAt(b, end, size)};
}

Values Lu(NodeContext& node) {
  Value* x = AsSquare(node.builder(), node.input(0));
  Value* size = MatrixSizes(node.builder(), x).rows;
  return OnStacks(node, {x}, {{{size, size}}, {{size}}}, PivotedElimination);
}

// The fast mode is regularized. The other gives the shortest solution, and takes singular values
// within rounding of 0 for 0.
Values MatrixSolveLs(NodeContext& node) {
  const MatrixSizes sizes(node.builder(), node.input(0));
  Value* sides = node.input_of_rank(1, node.input(0)->rank());
  const StackResult solution = {{sizes.columns, MatrixSizes(node.builder(), sides).columns}};
  Value* regularizer = node.scalar_input(2);
  const double epsilon = node.output_dtype() == DType::kFloat64
                             ? std::numeric_limits<double>::epsilon()
                             : std::numeric_limits<float>::epsilon();
  return OnStacks(node, {node.input(0), sides}, {solution}, [&](Builder& b, const Values& stacks) {
    const Values parts = SingularDecomposition(b, stacks[0], SingularVectors::kThin);
    Value* values = b.Unsqueeze(parts[0], {2});
    Value* noise = b.Scalar(DType::kFloat64, 0);
    Value* divisors = values;
    if (node.attr<bool>("fast")) {
      divisors = b.Add(values, b.Div(b.Cast(regularizer, DType::kFloat64), values));
    } else {
      noise =
          b.Mul(b.Slice(values, 1, 0, 1), b.Mul(b.Cast(sizes.shorter, DType::kFloat64), epsilon));
    }
    Value* weights = b.Div(b.Op("MatMul", {SwapLastAxes(b, parts[1]), stacks[1]}), divisors);
    weights = b.Where(b.Binary("LessOrEqual", values, noise), 0, weights);
    return Values{b.Op("MatMul", {parts[2], weights})};
  });
}

// Meini's iteration, Y = -Y Z^-1 Y and Z = Z + 2 Y, in which Z tends to four times the root. It
// also converges for singular matrices, but only until rounding takes over, so the step with the
// smallest Y is kept. Where Y stays large, there is no real root.
Value* PrincipalRoot(const NodeContext& node, Builder& b, Value* x) {
  constexpr int64_t kMostSteps = 60;
  constexpr double kConverged = 1e-15;
  constexpr double kAcceptable = 1e-6;
  Value* size = b.Sizes(x, {2});
  Value* identity = IdentityMatrix(b, size, size);
  Value* scale = LargestMagnitude(b, x, {1, 2});
  Value* unit = b.Div(x, scale);
  const LoopBody step = [&](Builder& in, Value* /*number*/, const Values& carried) {
    Value* quotient =
        node.With({}, in).LowerAs(Dialect::kTensorFlow, "MatrixSolve", {carried[1], carried[0]})[0];
    Value* y = in.Op("Neg", {in.Op("MatMul", {carried[0], quotient})});
    Value* z = in.Add(carried[1], in.Add(y, y));
    Value* error = in.Reduce("ReduceSum", in.Op("Abs", {y}), {1, 2}, true);
    Value* is_better = in.Less(error, carried[3]);
    Values next = {y, z, in.Where(is_better, z, carried[2]),
                   in.Where(is_better, error, carried[3])};
    for (size_t i = 0; i < next.size(); ++i) in.Refine(next[i], carried[i]->type.shape);
    Value* is_open = in.Cast(in.Less(kConverged, error), DType::kFloat32);
    return LoopStep{next, {}, in.Less(0, in.Reduce("ReduceMax", is_open, {0, 1, 2}, false))};
  };
  Value* z = b.Refine(b.Mul(b.Add(identity, unit), 2), x->type.shape);
  const Values start = {b.Refine(b.Sub(identity, unit), x->type.shape), z, z,
                        b.Expand(b.Scalar(DType::kFloat64, kInfinity), b.ShapeOf(scale))};
  const Values end = BuildLoop(b, {.trip_count = b.Vector({kMostSteps}), .carried = start}, step);
  Value* is_root = b.Less(end[3], b.Mul(b.Cast(size, DType::kFloat64), kAcceptable));
  return b.Mul(end[2], b.Where(is_root, b.Mul(b.Op("Sqrt", {scale}), 0.25), kNaN));
}

Values MatrixSquareRoot(NodeContext& node) {
  Value* x = AsSquare(node.builder(), node.input(0));
  Value* size = MatrixSizes(node.builder(), x).rows;
  return OnStacks(node, {x}, {{{size, size}}}, [&](Builder& b, const Values& stacks) {
    return Values{PrincipalRoot(node, b, stacks[0])};
  });
}

}  // namespace

void RegisterDecompositions(Registry& registry) {
  const auto add_with_vectors = [&](const OpNames& ops, Values (*handler)(NodeContext&)) {
    registry.Add(ops, handler);
    registry.Limit(ops, "the vectors' signs may differ, and their basis where values are equal");
  };
  add_with_vectors({"Svd", "BatchSvd", "XlaSvd"}, Svd);
  add_with_vectors({"SelfAdjointEigV2", "BatchSelfAdjointEigV2", "XlaSelfAdjointEig"},
                   SelfAdjointEig);
  add_with_vectors({"SelfAdjointEig", "BatchSelfAdjointEig"}, JoinedSelfAdjointEig);
  registry.Add("Qr", Qr);
  registry.Limit("Qr", "from a column that depends on those before it, rounding chooses the basis");
  registry.Add("Lu", Lu);
  registry.Add({"MatrixSolveLs", "BatchMatrixSolveLs"}, MatrixSolveLs);
  registry.Add("MatrixSquareRoot", MatrixSquareRoot);
  registry.Limit(
      "MatrixSquareRoot",
      "a singular matrix gets its root to about 7 digits, where TensorFlow may give NaN");
}

}  // namespace tf2onnx
