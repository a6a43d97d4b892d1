// Decompositions of matrices, and what is computed from singular values.

#include "handlers/keras/functions/decompositions.h"

#include <limits>

#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/products.h"
#include "handlers/keras/functions/reductions.h"
#include "handlers/keras/functions/shaping.h"
#include "handlers/tensorflow_step.h"

namespace tf2onnx::functions {
namespace {

// The values, then the left and the right vectors.
Values SingularParts(const LayerCall& call, Value* x, bool is_full = false) {
  return TensorFlowStep(call.node(), "Svd", {x}, {{"full_matrices", is_full}},
                        std::vector(3, x->dtype()));
}

Value* LargestOfLastAxis(const LayerCall& call, Value* x) {
  return Reducer{call, {x->rank() - 1}, true}("Max", x);
}

double EpsilonOf(const Value* x) {
  return x->dtype() == DType::kFloat64 ? std::numeric_limits<double>::epsilon()
                                       : std::numeric_limits<float>::epsilon();
}

// The share of the largest singular value that rounding may cause.
Value* RoundingShare(Builder& b, Value* x) {
  Value* longer = b.Max(b.Sizes(x, {x->rank() - 2}), b.Sizes(x, {x->rank() - 1}));
  return b.Mul(b.Cast(longer, x->dtype()), EpsilonOf(x));
}

Values SvdOp(LayerCall& call) {
  Value* x = FirstOperand(call);
  const bool is_full = call.setting("full_matrices").flag(true);
  if (!call.setting("compute_uv").flag(true)) return {SingularValues(call, x)};
  const Values parts = SingularParts(call, x, is_full);
  return {parts[1], parts[0], SwappedAxes(call.builder(), parts[2], -2, -1)};
}

Values EighOp(LayerCall& call) {
  Value* x = FirstOperand(call);
  return TensorFlowStep(call.node(), "SelfAdjointEigV2", {x}, {}, {x->dtype(), x->dtype()});
}

Values QrOp(LayerCall& call) {
  Value* x = FirstOperand(call);
  const bool is_full = call.setting("mode").one_of({"reduced", "complete"}) == "complete";
  return TensorFlowStep(call.node(), "Qr", {x}, {{"full_matrices", is_full}},
                        {x->dtype(), x->dtype()});
}

Values LuFactorOp(LayerCall& call) {
  Value* x = FirstOperand(call);
  if (x->rank() != 2) FailInvalid("Keras factors only one matrix, not ", ToString(x->type));
  const Values parts = TensorFlowStep(call.node(), "Lu", {x}, {}, {x->dtype(), DType::kInt32});
  return {parts[0], call.Tf("InvertPermutation", {parts[1]})};
}

Value* MatrixRankOp(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  Value* values = SingularValues(call, x);
  const Argument given = call.setting("tol");
  Value* noise = given.is_none() ? b.Mul(RoundingShare(b, x), LargestOfLastAxis(call, values))
                                 : InTypeOf(call, given, x);
  return Reducer{call, {values->rank() - 1}}("Sum", b.Cast(b.Less(noise, values), DType::kInt32));
}

Value* PinvOp(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  const Values parts = SingularParts(call, x);
  const Argument given = call.setting("rcond");
  Value* share = given.is_none() ? b.Mul(RoundingShare(b, x), 10) : InTypeOf(call, given, x);
  if (!given.is_none()) share = b.Unsqueeze(share, {share->rank()});
  Value* counts = b.Less(b.Mul(share, LargestOfLastAxis(call, parts[0])), parts[0]);
  Value* inverses = b.Where(counts, b.Op("Reciprocal", {parts[0]}), 0);
  Value* scaled = b.Mul(parts[2], b.Unsqueeze(inverses, {inverses->rank() - 1}));
  return BatchProduct(call, scaled, parts[1], false, true);
}

Value* LstsqOp(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = call.argument(0, "a").tensor();
  Value* sides = InTypeOf(call, call.argument(1, "b"), x);
  if (x->rank() != 2) FailInvalid("it takes one matrix, not ", ToString(x->type));
  const Ints added = sides->rank() == 1 ? Ints{1} : Ints{};
  const Values parts = SingularParts(call, x);
  const Argument given = call.setting("rcond");
  Value* share = given.is_none()
                     ? RoundingShare(b, x)
                     : b.Scalar(x->dtype(), given.number() < 0 ? EpsilonOf(x) : given.number());
  Value* is_noise =
      b.Or(b.Equal(parts[0], 0), b.Less(parts[0], b.Mul(share, LargestOfLastAxis(call, parts[0]))));
  Value* inverses = b.Unsqueeze(b.Where(is_noise, 0, b.Op("Reciprocal", {parts[0]})), {1});
  Value* weights = b.Mul(inverses, BatchProduct(call, parts[1], b.Unsqueeze(sides, added), true));
  return b.Squeeze(BatchProduct(call, parts[2], weights), added);
}

}  // namespace

Value* SingularValues(const LayerCall& call, Value* x) {
  return TensorFlowStep(call.node(), "Svd", {x}, {{"compute_uv", false}},
                        std::vector(3, x->dtype()))[0];
}

void RegisterDecompositions(Registry& registry) {
  AddLayer(registry, "ops.Eigh", EighOp);
  AddLayer(registry, "ops.Lstsq", LstsqOp);
  AddLayer(registry, "ops.LuFactor", LuFactorOp);
  AddLayer(registry, "ops.MatrixRank", MatrixRankOp);
  AddLayer(registry, "ops.Pinv", PinvOp);
  AddLayer(registry, "ops.Qr", QrOp);
  AddLayer(registry, "ops.SVD", SvdOp);
  registry.Limit({"ops.Eigh", "ops.SVD"},
                 "the vectors' signs may differ, and their basis where values are equal");
}

}  // namespace tf2onnx::functions
