// Diagonals, triangles, determinants and inverses.

#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/generators.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/products.h"
#include "handlers/keras/functions/promotion.h"
#include "handlers/keras/functions/reductions.h"
#include "handlers/keras/functions/shaping.h"
#include "handlers/tensorflow_step.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx::functions {
namespace {

Value* DiagonalOf(const LayerCall& call, Value* x, int64_t offset) {
  Builder& b = call.builder();
  return call.Tf("MatrixDiagPartV3", {x, b.Scalar(DType::kInt32, offset), b.Scalar(x->dtype(), 0)});
}

Value* ChosenDiagonal(LayerCall& call, Builder& b, Value* x) {
  const Ints axes = {call.setting("axis1").integer(0), call.setting("axis2").integer(1)};
  return DiagonalOf(call, MovedAxes(b, x, axes, {-2, -1}), call.setting("offset").integer(0));
}

Value* TraceOp(LayerCall& call, Builder& b, Value* x) {
  if (IsUnsigned(x->dtype()) && SizeOf(x->dtype()) < 4 && !call.version().IsAtLeast(3, 12))
    x = b.Cast(x, DType::kInt32);
  Value* diagonal = ChosenDiagonal(call, b, AsAccumulator(b, x));
  return Reducer{call, {diagonal->rank() - 1}}("Sum", diagonal);
}

Value* DiagOp(LayerCall& call, Builder& b, Value* x) {
  const int64_t offset = call.setting("k").integer(0);
  if (call.op() == "ops.Diag" && x->rank() == 2) return DiagonalOf(call, x, offset);
  Value* any_size = b.Scalar(DType::kInt32, -1);
  return call.Tf("MatrixDiagV3", {AsVector(b, x), b.Scalar(DType::kInt32, offset), any_size,
                                  any_size, b.Scalar(x->dtype(), 0)});
}

Value* DiagonalNumbersOf(Builder& b, Value* x) {
  RequireRank(x, 2);
  return DiagonalNumbers(b, b.Sizes(x, {x->rank() - 2}), b.Sizes(x, {x->rank() - 1}));
}

Value* Triangle(LayerCall& call, Builder& b, Value* x) {
  const int64_t offset = call.setting("k").integer(0);
  Value* numbers = DiagonalNumbersOf(b, x);
  return b.Where(call.op() == "ops.Tril" ? b.Less(offset, numbers) : b.Less(numbers, offset), 0, x);
}

Value* IdentityLike(Builder& b, Value* x) {
  return b.Expand(b.Cast(b.Equal(DiagonalNumbersOf(b, x), 0), x->dtype()), b.ShapeOf(x));
}

Value* CholeskyInverse(LayerCall& call, Builder& b, Value* x) {
  const bool is_upper = call.setting("upper").flag();
  Value* inverse =
      call.Tf("MatrixTriangularSolve", {x, IdentityLike(b, x)}, {{"lower", !is_upper}});
  return BatchProduct(call, inverse, inverse, !is_upper, is_upper);
}

Value* MatrixPower(LayerCall& call, Builder& b, Value* x) {
  const int64_t exponent = call.setting("n").integer();
  Value* base = exponent < 0 ? call.Tf("MatrixInverse", {x}) : x;
  Value* result = nullptr;
  for (int64_t rest = std::abs(exponent); rest > 0; rest /= 2) {
    if (rest % 2 == 1) result = result != nullptr ? BatchProduct(call, result, base) : base;
    base = BatchProduct(call, base, base);
  }
  return result != nullptr ? result : IdentityLike(b, x);
}

Value* SolveOp(LayerCall& call, Builder& b, Value* matrix) {
  Value* sides = InTypeOf(call, call.argument(1, "b"), matrix);
  const Ints added = sides->rank() == matrix->rank() - 1 ? Ints{sides->rank()} : Ints{};
  const Values operands = {matrix, b.Unsqueeze(sides, added)};
  return b.Squeeze(call.op() == "ops.Solve" ? call.Tf("MatrixSolve", operands)
                                            : call.Tf("MatrixTriangularSolve", operands,
                                                      {{"lower", call.setting("lower").flag()}}),
                   added);
}

}  // namespace

void RegisterLinearAlgebra(Registry& registry) {
  const auto add = [&](const OpNames& ops, Value* (*build)(LayerCall&, Builder&, Value*)) {
    AddLayer(registry, ops,
             [build](LayerCall& call) { return build(call, call.builder(), FirstOperand(call)); });
  };
  add("ops.Cholesky", [](LayerCall& call, Builder& b, Value* x) {
    Value* lower = call.Tf("Cholesky", {x});
    return call.setting("upper").flag() ? SwappedAxes(b, lower, -2, -1) : lower;
  });
  add("ops.CholeskyInverse", CholeskyInverse);
  add("ops.Det",
      [](LayerCall& call, Builder&, Value* x) { return call.Tf("MatrixDeterminant", {x}); });
  add({"ops.Diag", "ops.Diagflat"}, DiagOp);
  add("ops.Diagonal", ChosenDiagonal);
  add("ops.Inv", [](LayerCall& call, Builder&, Value* x) { return call.Tf("MatrixInverse", {x}); });
  add("ops.Logdet", [](LayerCall& call, Builder& b, Value* x) {
    Value* logarithms = b.Op("Log", {DiagonalOf(call, call.Tf("Cholesky", {x}), 0)});
    return b.Mul(Reducer{call, {logarithms->rank() - 1}}("Sum", logarithms), 2);
  });
  add("ops.MatrixPower", MatrixPower);
  add({"ops.Solve", "ops.SolveTriangular"}, SolveOp);
  add("ops.Trace", TraceOp);
  add({"ops.Tril", "ops.Triu"}, Triangle);
  AddLayer(registry, "ops.Slogdet", [](LayerCall& call) {
    Value* x = FirstOperand(call);
    return TensorFlowStep(call.node(), "LogMatrixDeterminant", {x}, {}, {x->dtype(), x->dtype()});
  });
}

}  // namespace tf2onnx::functions
