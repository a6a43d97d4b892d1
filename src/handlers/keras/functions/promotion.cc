#include "handlers/keras/functions/promotion.h"

#include "ir/match.h"

namespace tf2onnx::functions {
namespace {

DType JoinIntegers(DType a, DType b) {
  if (IsSigned(a) == IsSigned(b)) return std::max(a, b);
  for (const DType wide : {DType::kInt16, DType::kInt32, DType::kInt64}) {
    if (HoldsExactly(wide, a) && HoldsExactly(wide, b)) return wide;
  }
  return DType::kFloat32;
}

DType JoinTypes(DType a, DType b) {
  if (a == b || b == DType::kBool) return a;
  if (a == DType::kBool) return b;
  if (!IsNumberOrBool(a) || !IsNumberOrBool(b))
    FailInvalid("it can't combine ", NameOf(a), " and ", NameOf(b));
  if (IsInteger(a) && IsInteger(b)) return JoinIntegers(a, b);
  return SizeOf(a) == 2 && SizeOf(b) == 2 && IsFloat(a) && IsFloat(b) ? DType::kFloat32
                                                                      : std::max(a, b);
}

DType FloatFor(const LayerCall& call, DType dtype) {
  if (IsFloat(dtype)) return dtype;
  if (!IsNumberOrBool(dtype)) FailInvalid("it takes numbers, but is given ", NameOf(dtype));
  // Before 3.16, only these kept 64 bits.
  const bool keeps_width = call.version().IsAtLeast(3, 16) ||
                           IsOneOf(call.op(), {"ops.Cbrt", "ops.Correlate", "ops.Deg2rad",
                                               "ops.Heaviside", "ops.Hypot", "ops.Rad2deg"});
  return keeps_width && SizeOf(dtype) == 8 ? DType::kFloat64 : DType::kFloat32;
}

Values Converted(const LayerCall& call, const std::vector<Argument>& operands, Scalars scalars,
                 DType dtype) {
  Values values;
  for (const Argument& operand : operands) {
    Value* value =
        operand.tensor(scalars == Scalars::kWeak && operand.is_number() ? dtype : DType::kUnknown);
    values.push_back(call.builder().Cast(value, dtype));
  }
  return values;
}

}  // namespace

DType ResultType(const LayerCall& call, const std::vector<Argument>& operands, Scalars scalars) {
  if (operands.empty()) FailInvalid("it has no input");
  DType joined = DType::kBool;
  bool has_weak_integer = false;
  bool has_weak_float = false;
  bool has_64_bits = false;
  for (const Argument& operand : operands) {
    if (scalars == Scalars::kWeak && operand.is_number()) {
      (operand.is_integer() ? has_weak_integer : has_weak_float) = true;
      continue;
    }
    const DType dtype = operand.tensor()->dtype();
    has_64_bits = has_64_bits || SizeOf(dtype) == 8;
    joined = JoinTypes(joined, dtype);
  }
  if (has_weak_float && !IsFloat(joined)) return JoinTypes(joined, DType::kFloat32);
  if (has_weak_integer && joined == DType::kBool) return DType::kInt32;
  if (call.version().IsAtLeast(3, 16))
    return joined == DType::kInt64 && !has_64_bits ? DType::kInt32 : joined;
  return joined == DType::kUInt64 && call.version().IsAtLeast(3, 12) ? DType::kUInt32 : joined;
}

Values Promoted(const LayerCall& call, const std::vector<Argument>& operands, Scalars scalars) {
  return Converted(call, operands, scalars, ResultType(call, operands, scalars));
}

Values PromotedToFloat(const LayerCall& call, const std::vector<Argument>& operands,
                       Scalars scalars) {
  return Converted(call, operands, scalars, FloatFor(call, ResultType(call, operands, scalars)));
}

std::vector<Argument> OperandPair(LayerCall& call) {
  return {call.argument(0, "x1"), call.argument(1, "x2")};
}

Value* AsFloat(const LayerCall& call, Value* x) {
  return call.builder().Cast(x, FloatFor(call, x->dtype()));
}

Value* AsNumber(Builder& b, Value* x) {
  return x->dtype() == DType::kBool ? b.Cast(x, DType::kInt32) : x;
}

Value* AsAccumulator(Builder& b, Value* x) {
  if (IsFloat(x->dtype()) || SizeOf(x->dtype()) >= 4) return x;
  return b.Cast(x, IsUnsigned(x->dtype()) ? DType::kUInt32 : DType::kInt32);
}

}  // namespace tf2onnx::functions
