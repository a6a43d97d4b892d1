// Elementwise functions of several tensors, which broadcast.

#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/indexing.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "handlers/keras/functions/unary.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx::functions {
namespace {

Value* RaisedToPower(LayerCall& call) {
  Builder& b = call.builder();
  const Values x = Promoted(call, OperandPair(call), Scalars::kWeak);
  if (!IsUnsigned(x[0]->dtype())) return call.Tf("Pow", x);
  return b.Cast(call.Tf("Pow", {b.Cast(x[0], DType::kInt32), b.Cast(x[1], DType::kInt32)}),
                x[0]->dtype());
}

// From 3.16 on the quotient fits the exact remainder, as in Python: 1 // 0.1 is 9.
Value* FlooredQuotient(LayerCall& call) {
  Builder& b = call.builder();
  const Values operands = Promoted(call, OperandPair(call), Scalars::kWeak);
  const DType dtype = operands[0]->dtype();
  if (!IsFloat(dtype) || !call.version().IsAtLeast(3, 16)) return call.Tf("FloorDiv", operands);
  Value* x = InWorkingPrecision(b, operands[0]);
  Value* y = InWorkingPrecision(b, operands[1]);
  Value* rest = call.Tf("TruncateMod", {x, y});
  Value* whole = b.Sub(b.Div(b.Sub(x, rest), y), b.Cast(SignsDiffer(b, rest, y), x->dtype()));
  return b.Cast(b.Where(b.Equal(y, 0), b.Div(x, y), call.Tf("Round", {whole})), dtype);
}

Value* Remainder(LayerCall& call) {
  Builder& b = call.builder();
  const Values x = Promoted(call, OperandPair(call));
  return call.Tf(call.op() == "ops.Mod" || IsUnsigned(x[0]->dtype()) ? "FloorMod" : "TruncateMod",
                 {AsNumber(b, x[0]), AsNumber(b, x[1])});
}

Value* ExtremeIgnoringNan(LayerCall& call) {
  Builder& b = call.builder();
  const Values x = Promoted(call, OperandPair(call), Scalars::kWeak);
  Value* extreme = call.Tf(call.op() == "ops.Fmax" ? "Maximum" : "Minimum", x);
  if (!IsFloat(extreme->dtype())) return extreme;
  return b.Where(NanMask(call, x[0]), x[1], b.Where(NanMask(call, x[1]), x[0], extreme));
}

Value* LogOfSum(LayerCall& call) {
  Builder& b = call.builder();
  const Values x = PromotedToFloat(call, OperandPair(call));
  const double scale = call.op() == "ops.Logaddexp" ? 1 : std::numbers::ln2;
  Value* gap = b.Op("Abs", {b.Sub(x[0], x[1])});
  Value* rise = b.Div(LogOfOnePlus(b, b.Op("Exp", {b.Mul(gap, -scale)})), scale);
  return b.Where(NanMask(call, gap), b.Add(x[0], x[1]), b.Add(b.Max(x[0], x[1]), rise));
}

// Scaled, so that the squares can't overflow.
Value* Hypotenuse(LayerCall& call) {
  Builder& b = call.builder();
  const Values x = PromotedToFloat(call, OperandPair(call));
  const Values sides = {b.Op("Abs", {x[0]}), b.Op("Abs", {x[1]})};
  Value* longer = call.Tf("Maximum", sides);
  Value* ratio = call.Tf("DivNoNan", {call.Tf("Minimum", sides), longer});
  Value* length = b.Mul(longer, b.Op("Sqrt", {b.Add(b.Mul(ratio, ratio), 1)}));
  if (!call.version().IsAtLeast(3, 16)) return length;
  return b.Where(b.Or(Predicate(call, "IsInf", {x[0]}), Predicate(call, "IsInf", {x[1]})),
                 kInfinity, length);
}

Value* Heaviside(LayerCall& call) {
  Builder& b = call.builder();
  const Values x = PromotedToFloat(call, OperandPair(call));
  Value* between =
      call.version().IsAtLeast(3, 16) ? b.Where(NanMask(call, x[0]), x[0], x[1]) : x[1];
  return b.Where(b.Less(x[0], 0), 0, b.Where(b.Less(0, x[0]), 1, between));
}

Value* Ldexp(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = AsFloat(call, call.argument(0, "x1").tensor());
  Value* scaled = b.Mul(x, b.Binary("Pow", 2, InTypeOf(call, call.argument(1, "x2"), x)));
  return b.Where(b.Or(b.Equal(x, 0), Predicate(call, "IsInf", {x})), x, scaled);
}

Value* AreClose(LayerCall& call) {
  Builder& b = call.builder();
  const Values x = Promoted(call, OperandPair(call));
  const Argument relative = Parameter(call, 2, "rtol");
  const Argument absolute = Parameter(call, 3, "atol");
  const bool nans_are_equal = Parameter(call, 4, "equal_nan").flag();
  if (!IsFloat(x[0]->dtype())) return Predicate(call, "Equal", x);
  Value* allowed = b.Add(b.Mul(b.Op("Abs", {x[1]}), relative.number(1e-5)), absolute.number(1e-8));
  Value* close = Predicate(call, "LessEqual", {b.Op("Abs", {b.Sub(x[0], x[1])}), allowed});
  if (call.version().IsAtLeast(3, 16)) {
    Value* finite = b.And(Predicate(call, "IsFinite", {x[0]}), Predicate(call, "IsFinite", {x[1]}));
    close = b.Or(b.And(finite, close), Predicate(call, "Equal", x));
  }
  return nans_are_equal ? b.Or(close, b.And(NanMask(call, x[0]), NanMask(call, x[1]))) : close;
}

// Euclid's algorithm, with as many steps as the type's worst case takes.
Value* GreatestDivisor(const LayerCall& call, Value* x, Value* y) {
  Builder& b = call.builder();
  for (int64_t step = 0; step < 12 * SizeOf(x->dtype()) + 1; ++step) {
    Value* is_done = b.Equal(y, 0);
    Value* rest = call.Tf("TruncateMod", {x, b.Where(is_done, 1, y)});
    x = b.Where(is_done, x, y);
    y = rest;
  }
  return x;
}

Value* DivisorOrMultiple(LayerCall& call) {
  Builder& b = call.builder();
  Values x = Promoted(call, OperandPair(call));
  if (!IsInteger(x[0]->dtype())) FailInvalid("it takes only integers");
  for (Value*& operand : x)
    operand = IsSigned(operand->dtype()) ? call.Tf("Abs", {operand}) : operand;
  Value* divisor = GreatestDivisor(call, x[0], x[1]);
  if (call.op() == "ops.Gcd") return divisor;
  return b.Mul(x[0], call.Tf("TruncateDiv", {x[1], b.Where(b.Equal(divisor, 0), 1, divisor)}));
}

Value* Bitwise(LayerCall& call, const char* twin) {
  const bool keeps_type =
      std::string_view(twin).ends_with("Shift") && call.version().IsAtLeast(3, 10);
  return call.Tf(twin, Promoted(call, {call.argument(0, "x"), call.argument(1, "y")},
                                keeps_type ? Scalars::kWeak : Scalars::kStrong));
}

Value* Logical(LayerCall& call) {
  const std::string op = ClassOf(call).substr(std::string_view("Logical").size());
  return call.builder().Binary(op, CastTo(call, call.argument(0, "x1").tensor(), DType::kBool),
                               CastTo(call, call.argument(1, "x2").tensor(), DType::kBool));
}

Values WhereOrNonzero(LayerCall& call) {
  Value* condition = CastTo(call, call.argument(0, "condition").tensor(), DType::kBool);
  const std::vector<Argument> choices = {call.argument(1, "x1"), call.argument(2, "x2")};
  if (choices[0].is_none() && choices[1].is_none()) return NonzeroPositions(call, condition);
  const Values x = Promoted(call, choices, Scalars::kWeak);
  return {call.Tf("SelectV2", {condition, x[0], x[1]}, {}, x[0]->dtype())};
}

Value* FirstThatHolds(LayerCall& call) {
  const std::vector<Argument> conditions = call.argument(0, "condlist").items();
  const Values choices = Promoted(call, call.argument(1, "choicelist").items(), Scalars::kWeak);
  if (conditions.size() != choices.size()) FailInvalid("it needs a choice for each condition");
  const Argument fallback = call.argument(2, "default");
  if (!fallback.is_none() && !fallback.is_integer() &&
      fallback.tensor()->dtype() != choices[0]->dtype())
    fallback.Reject("of the type of its choices");
  Builder& b = call.builder();
  Value* result =
      fallback.is_none() ? b.Scalar(choices[0]->dtype(), 0) : InTypeOf(call, fallback, choices[0]);
  for (int64_t i = std::ssize(choices) - 1; i >= 0; --i)
    result = b.Where(CastTo(call, conditions[i].tensor(), DType::kBool), choices[i], result);
  return result;
}

Value* IsAmong(LayerCall& call) {
  Builder& b = call.builder();
  const Values x = Promoted(call, OperandPair(call));
  call.Ignore({"assume_unique"});
  const int64_t last = x[0]->rank();
  Value* matches = Predicate(call, "Equal", {b.Unsqueeze(x[0], {last}), AsVector(b, x[1])});
  Value* found = call.Tf("Any", {matches, b.Vector({last})});
  return call.setting("invert").flag() ? b.Not(found) : found;
}

using Twins = std::initializer_list<std::pair<const char*, const char*>>;

void AddTwins(Registry& registry) {
  for (const auto& [op, twin] : Twins{{"ops.Add", "AddV2"},
                                      {"ops.Maximum", "Maximum"},
                                      {"ops.Minimum", "Minimum"},
                                      {"ops.Multiply", "Mul"},
                                      {"ops.Subtract", "Sub"}}) {
    AddLayer(registry, op, [twin](LayerCall& call) {
      return call.Tf(twin, Promoted(call, OperandPair(call), Scalars::kWeak));
    });
  }
  for (const auto& [op, twin] : Twins{{"ops.Divide", "RealDiv"},
                                      {"ops.DivideNoNan", "DivNoNan"},
                                      {"ops.TrueDivide", "RealDiv"}}) {
    AddLayer(registry, op, [twin](LayerCall& call) {
      return call.Tf(twin, PromotedToFloat(call, OperandPair(call), Scalars::kWeak));
    });
  }
  for (const auto& [op, twin] : Twins{{"ops.Arctan2", "Atan2"},
                                      {"ops.FloatPower", "Pow"},
                                      {"ops.Gammainc", "Igamma"},
                                      {"ops.Nextafter", "NextAfter"}}) {
    AddLayer(registry, op, [twin](LayerCall& call) {
      return call.Tf(twin, PromotedToFloat(call, OperandPair(call)));
    });
  }
  for (const auto& [op, twin] : Twins{{"ops.BitwiseAnd", "BitwiseAnd"},
                                      {"ops.BitwiseLeftShift", "LeftShift"},
                                      {"ops.BitwiseOr", "BitwiseOr"},
                                      {"ops.BitwiseRightShift", "RightShift"},
                                      {"ops.BitwiseXor", "BitwiseXor"},
                                      {"ops.LeftShift", "LeftShift"},
                                      {"ops.RightShift", "RightShift"}}) {
    AddLayer(registry, op, [twin](LayerCall& call) { return Bitwise(call, twin); });
  }
  AddLayer(
      registry,
      {"ops.Equal", "ops.Greater", "ops.GreaterEqual", "ops.Less", "ops.LessEqual", "ops.NotEqual"},
      [](LayerCall& call) {
        return Predicate(call, ClassOf(call), Promoted(call, OperandPair(call)));
      });
}

}  // namespace

void RegisterBinary(Registry& registry) {
  AddTwins(registry);
  registry.Limit("ops.Nextafter", "no 16-bit floats");
  AddLayer(registry, "ops.AllClose", [](LayerCall& call) {
    Value* close = AreClose(call);
    return call.Tf("All", {close, call.builder().Vector(Iota(0, close->rank()))});
  });
  AddLayer(registry, "ops.Copysign", [](LayerCall& call) {
    Builder& b = call.builder();
    const Values x = PromotedToFloat(call, OperandPair(call));
    return NegatedWhere(b, HasSignBit(b, x[1]), b.Op("Abs", {x[0]}));
  });
  AddLayer(registry, "ops.FloorDivide", FlooredQuotient);
  AddLayer(registry, {"ops.Fmax", "ops.Fmin"}, ExtremeIgnoringNan);
  AddLayer(registry, {"ops.Fmod", "ops.Mod"}, Remainder);
  AddLayer(registry, {"ops.Gcd", "ops.Lcm"}, DivisorOrMultiple);
  AddLayer(registry, "ops.Heaviside", Heaviside);
  AddLayer(registry, "ops.Hypot", Hypotenuse);
  AddLayer(registry, "ops.IsIn", IsAmong);
  AddLayer(registry, "ops.Isclose", AreClose);
  AddLayer(registry, "ops.Ldexp", Ldexp);
  AddLayer(registry, {"ops.Logaddexp", "ops.Logaddexp2"}, LogOfSum);
  AddLayer(registry, {"ops.LogicalAnd", "ops.LogicalOr", "ops.LogicalXor"}, Logical);
  AddLayer(registry, "ops.Power", RaisedToPower);
  AddLayer(registry, "ops.Select", FirstThatHolds);
  AddLayer(registry, "ops.Where", WhereOrNonzero);
}

}  // namespace tf2onnx::functions
