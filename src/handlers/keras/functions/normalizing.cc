// Normalizations and attention.

#include "handlers/keras/functions/normalizing.h"

#include "handlers/keras/activations.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/generators.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/products.h"
#include "handlers/keras/functions/promotion.h"
#include "handlers/keras/functions/reductions.h"
#include "handlers/keras/functions/shaping.h"
#include "handlers/keras/normalizations.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx::functions {
namespace {

// What keras.config.epsilon() is unless the user sets it.
constexpr double kUsualEpsilon = 1e-7;

// Gives parameters for these axes the rank of `x`. Null for None.
Value* ParametersAlong(const LayerCall& call, const Argument& given, Value* x, const Ints& axes) {
  if (given.is_none()) return nullptr;
  Value* values = InTypeOf(call, given, x);
  if (values->rank() == x->rank() || axes == Ints{x->rank() - 1}) return values;
  Builder& b = call.builder();
  return b.Unsqueeze(b.Reshape(values, b.Sizes(x, axes)), Without(Iota(0, x->rank()), axes));
}

Value* BatchNormOp(LayerCall& call) {
  Value* x = FirstOperand(call);
  const Ints axes = {NormalizeAxis(call.setting("axis").integer(), x->rank())};
  const auto parameter = [&](int position, const char* name) {
    return ParametersAlong(call, call.argument(position, name), x, axes);
  };
  const Values moments = {parameter(1, "mean"), parameter(2, "variance")};
  if (moments[0] == nullptr || moments[1] == nullptr)
    FailInvalid("it lacks its mean or its variance");
  return Standardized(call, x, moments, parameter(3, "offset"), parameter(4, "scale"),
                      call.setting("epsilon").number(1e-3));
}

Value* LayerNormOp(LayerCall& call) {
  Builder& b = call.builder();
  Value* given = FirstOperand(call);
  Value* x = InWorkingPrecision(b, AsFloat(call, given));
  const Ints axes = AxesOrAll(call.setting("axis"), x);
  const Values moments = Reducer{call, axes, true}.Moments(x);
  const bool centers = !call.setting("rms_scaling").flag();
  Value* spread =
      call.Tf("Rsqrt", {b.Add(moments[1], call.setting("epsilon").number(kUsualEpsilon))});
  Value* y = b.Mul(centers ? b.Sub(x, moments[0]) : x, spread);
  if (Value* gamma = ParametersAlong(call, call.argument(1, "gamma"), x, axes)) y = b.Mul(y, gamma);
  Value* beta = ParametersAlong(call, call.argument(2, "beta"), x, axes);
  return b.Cast(centers && beta != nullptr ? b.Add(y, beta) : y, given->dtype());
}

Value* RmsNormOp(LayerCall& call) {
  Builder& b = call.builder();
  Value* given = FirstOperand(call);
  Value* x = InWorkingPrecision(b, AsFloat(call, given));
  Value* power = Reducer{call, AxesOrAll(call.setting("axis"), x), true}("Mean", b.Mul(x, x));
  Value* y =
      b.Mul(x, call.Tf("Rsqrt", {b.Add(power, call.setting("epsilon").number(kUsualEpsilon))}));
  const Argument scale = Parameter(call, 1, "scale");
  return b.Cast(scale.is_none() ? y : b.Mul(y, InTypeOf(call, scale, x)), given->dtype());
}

Value* NormalizeOp(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = WithRankAtLeast(b, AsFloat(call, FirstOperand(call)), 1);
  const Argument axis = call.setting("axis");
  const Ints axes = axis.is_none() ? Iota(0, x->rank()) : axis.integers();
  const double epsilon = call.setting("epsilon").number(kUsualEpsilon);
  const Argument order = call.setting("order");
  if (order.integer(2) == 2 && (call.version().IsAtLeast(3, 6) || axes.size() == 1))
    return WithUnitLength(b, x, NormalizeAxes(axes, x->rank()), epsilon * epsilon);
  return b.Div(x, b.Max(NormOver(call, x, order, axes, true), epsilon));
}

// Null where every key is allowed.
Value* AllowedKeys(LayerCall& call, Value* scores) {
  Builder& b = call.builder();
  Value* mask = call.argument(4, "mask").optional_tensor();
  if (mask != nullptr) mask = CastTo(call, mask, DType::kBool);
  if (!call.setting("is_causal").flag()) return mask;
  Value* earlier = b.Less(DiagonalNumbers(b, b.Sizes(scores, {2}), b.Sizes(scores, {3})), 1);
  return mask != nullptr ? b.And(mask, earlier) : earlier;
}

Value* DotProductAttention(LayerCall& call) {
  Builder& b = call.builder();
  if (!call.version().IsAtLeast(3, 7))
    FailUnsupported("Keras 3.6 squares its scores instead of scaling them");
  // The TensorFlow backend reads neither.
  call.Ignore({"attn_logits_soft_cap", "flash_attention"});
  Values heads = Promoted(
      call, {call.argument(0, "query"), call.argument(1, "key"), call.argument(2, "value")});
  for (Value*& operand : heads) {
    if (operand->rank() != 4) FailInvalid("its query, key and value must have rank 4");
    operand = b.Transpose(operand, {0, 2, 1, 3});
    if (const int64_t own = FixedSize(operand, 1); own > 1 && own < FixedSize(heads[0], 1))
      operand = RepeatedElements(call, operand, b.Vector({FixedSize(heads[0], 1) / own}), 1);
  }
  Value* scores = InWorkingPrecision(b, BatchProduct(call, heads[0], heads[1], false, true));
  const Argument scale = call.argument(5, "scale");
  scores =
      b.Mul(scores, scale.is_none()
                        ? call.Tf("Rsqrt", {b.Cast(SizeAlong(b, heads[1], 3), scores->dtype())})
                        : InTypeOf(call, scale, scores));
  if (const Argument bias = call.argument(3, "bias"); !bias.is_none())
    scores = b.Add(scores, b.Cast(InTypeOf(call, bias, heads[0]), scores->dtype()));
  if (Value* allowed = AllowedKeys(call, scores)) scores = b.Where(allowed, scores, kMaskedScore);
  Value* weights = b.Cast(call.Tf("Softmax", {scores}), heads[2]->dtype());
  return b.Transpose(BatchProduct(call, weights, heads[2]), {0, 2, 1, 3});
}

}  // namespace

Value* Standardized(const LayerCall& call, Value* x, const Values& moments, Value* offset,
                    Value* scale, double epsilon) {
  Builder& b = call.builder();
  Value* factor = call.Tf("Rsqrt", {b.Add(moments[1], epsilon)});
  if (scale != nullptr) factor = b.Mul(factor, scale);
  Value* shift = b.Mul(moments[0], factor);
  return b.Add(b.Mul(x, factor), offset != nullptr ? b.Sub(offset, shift) : b.Op("Neg", {shift}));
}

void RegisterNormalizing(Registry& registry) {
  AddLayer(registry, "ops.BatchNorm", BatchNormOp);
  AddLayer(registry, "ops.DotProductAttention", DotProductAttention);
  registry.Limit("ops.DotProductAttention", "files of Keras 3.7 and later");
  AddLayer(registry, "ops.LayerNorm", LayerNormOp);
  AddLayer(registry, "ops.Normalize", NormalizeOp);
  AddLayer(registry, "ops.RMSNorm", RmsNormOp);
}

}  // namespace tf2onnx::functions
