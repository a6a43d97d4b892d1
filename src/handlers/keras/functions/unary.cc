// Elementwise functions of one tensor.

#include "handlers/keras/functions/unary.h"

#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx::functions {
namespace {

using std::numbers::pi;

// The powers of two that bound an integer type: its lowest value, and one past its highest.
std::pair<double, double> IntegerBounds(DType dtype) {
  if (dtype == DType::kBool) return {0, 2};
  const double count = std::ldexp(1, static_cast<int>(8 * SizeOf(dtype)));
  return IsSigned(dtype) ? std::pair(-count / 2, count / 2) : std::pair(0.0, count);
}

// The largest whole number below `bound` that this type holds.
double LastBelow(double bound, DType dtype) {
  const int digits = dtype == DType::kBFloat16  ? 8
                     : dtype == DType::kFloat16 ? 11
                     : dtype == DType::kFloat32 ? 24
                                                : 53;
  return std::min(bound - std::max(1.0, std::ldexp(bound, -digits)), LargestFinite(dtype));
}

Value* RoundToDecimals(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  const double decimals = call.setting("decimals").number(0);
  if (!IsFloat(x->dtype()) && decimals >= 0) return x;
  if (decimals == 0) return call.Tf("Round", {x});
  Value* real = IsFloat(x->dtype()) ? x : b.Cast(x, DType::kFloat32);
  Value* factor = b.Cast(b.Scalar(DType::kFloat32, std::pow(10, decimals)), real->dtype());
  return b.Cast(b.Div(call.Tf("Round", {b.Mul(real, factor)}), factor), x->dtype());
}

Value* NanToNum(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  call.Ignore({"nan", "posinf", "neginf"});
  if (!IsFloat(x->dtype())) return x;
  const double largest = LargestFinite(x->dtype());
  x = NanReplaced(call, x, call.setting("nan").number(0));
  x = b.Where(b.Less(largest, x), call.setting("posinf").number(largest), x);
  return b.Where(b.Less(x, -largest), call.setting("neginf").number(-largest), x);
}

Value* ClipToRange(LayerCall& call) {
  Value* x = AsNumber(call.builder(), FirstOperand(call));
  return call.Tf("ClipByValue", {x, InTypeOf(call, call.setting("x_min"), x),
                                 InTypeOf(call, call.setting("x_max"), x)});
}

Value* InverseErf(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = AsFloat(call, FirstOperand(call));
  if (call.version().IsAtLeast(3, 16) && x->dtype() == DType::kFloat32) {
    constexpr double kLimit = 1 - 1e-7;
    x = b.Where(b.Less(b.Op("Abs", {x}), 1), b.Clip(x, -kLimit, kLimit), x);
  }
  return call.Tf("Erfinv", {x});
}

Value* ViewBits(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  const DType dtype = call.setting("dtype").dtype(x->dtype());
  if (!IsNumberOrBool(dtype) || !IsNumberOrBool(x->dtype()))
    FailUnsupported("it takes only numbers");
  if (SizeOf(dtype) == SizeOf(x->dtype())) return call.Tf("Bitcast", {x}, {}, dtype);
  const int64_t bytes = FixedSize(x, -1) * SizeOf(x->dtype());
  Value* shape = b.Concat({b.Sizes(x, Iota(0, x->rank() - 1)), b.Vector({bytes / SizeOf(dtype)})});
  if (const int64_t parts = SizeOf(dtype) / SizeOf(x->dtype()); parts > 1)
    x = b.Reshape(x, b.Concat({shape, b.Vector({parts})}));
  return b.Reshape(call.Tf("Bitcast", {x}, {}, dtype), shape);
}

using Formula = Value* (*)(LayerCall&, Builder&, Value*);

void AddFloatFormulas(Registry& registry) {
  const auto add = [&](const char* op, Formula formula) {
    AddLayer(registry, op, [formula](LayerCall& call) {
      return formula(call, call.builder(), AsFloat(call, FirstOperand(call)));
    });
  };
  add("ops.Angle",
      [](LayerCall&, Builder& b, Value* x) { return b.Mul(b.Cast(b.Less(x, 0), x->dtype()), pi); });
  add("ops.Cbrt", [](LayerCall& call, Builder& b, Value* x) {
    return b.Mul(call.Tf("Sign", {x}), b.Binary("Pow", b.Op("Abs", {x}), 1.0 / 3));
  });
  add("ops.Deg2rad", [](LayerCall&, Builder& b, Value* x) { return b.Mul(x, pi / 180); });
  add("ops.Rad2deg", [](LayerCall&, Builder& b, Value* x) { return b.Mul(x, 180 / pi); });
  add("ops.Exp2", [](LayerCall&, Builder& b, Value* x) { return b.Binary("Pow", 2, x); });
  add("ops.Log2", [](LayerCall& call, Builder& b, Value* x) {
    return b.Div(call.Tf("Log", {x}), std::numbers::ln2);
  });
  add("ops.Log10", [](LayerCall& call, Builder& b, Value* x) {
    return b.Div(call.Tf("Log", {x}), std::numbers::ln10);
  });
  add("ops.Sinc", [](LayerCall& call, Builder& b, Value* x) {
    Value* angle = b.Mul(x, pi);
    return b.Where(b.Equal(x, 0), 1, b.Div(call.Tf("Sin", {angle}), angle));
  });
}

void AddFormulas(Registry& registry) {
  const auto add = [&](const OpNames& ops, Formula formula) {
    AddLayer(registry, ops, [formula](LayerCall& call) {
      return formula(call, call.builder(), FirstOperand(call));
    });
  };
  add({"ops.Abs", "ops.Absolute"}, [](LayerCall& call, Builder&, Value* x) {
    return IsFloat(x->dtype()) || IsSigned(x->dtype()) ? call.Tf("Abs", {x}) : x;
  });
  add({"ops.BitwiseInvert", "ops.BitwiseNot"},
      [](LayerCall& call, Builder&, Value* x) { return call.Tf("Invert", {x}); });
  add({"ops.Conj", "ops.Conjugate", "ops.Copy", "ops.Real", "ops.StopGradient"},
      [](LayerCall&, Builder&, Value* x) { return x; });
  add("ops.Imag", [](LayerCall&, Builder& b, Value* x) { return FilledLike(b, x, x->dtype(), 0); });
  add("ops.Isreal",
      [](LayerCall&, Builder& b, Value* x) { return FilledLike(b, x, DType::kBool, 1); });
  add("ops.Isfinite", [](LayerCall& call, Builder& b, Value* x) {
    return IsFloat(x->dtype()) ? Predicate(call, "IsFinite", {x})
                               : FilledLike(b, x, DType::kBool, 1);
  });
  add({"ops.Isinf", "ops.Isneginf", "ops.Isposinf"}, [](LayerCall& call, Builder& b, Value* x) {
    if (!IsFloat(x->dtype())) return FilledLike(b, x, DType::kBool, 0);
    const double largest = LargestFinite(x->dtype());
    if (call.op() == "ops.Isinf") return Predicate(call, "IsInf", {x});
    return call.op() == "ops.Isposinf" ? b.Less(largest, x) : b.Less(x, -largest);
  });
  add("ops.Isnan", [](LayerCall& call, Builder&, Value* x) { return NanMask(call, x); });
  add("ops.LogicalNot",
      [](LayerCall& call, Builder& b, Value* x) { return b.Not(CastTo(call, x, DType::kBool)); });
  add("ops.Negative", [](LayerCall& call, Builder&, Value* x) { return call.Tf("Neg", {x}); });
  add("ops.Sign", [](LayerCall& call, Builder& b, Value* x) {
    if (!IsUnsigned(x->dtype())) return call.Tf("Sign", {x});
    return b.Cast(call.Tf("Sign", {b.Cast(x, DType::kInt32)}), x->dtype());
  });
  add("ops.Signbit", [](LayerCall&, Builder& b, Value* x) {
    return IsFloat(x->dtype()) ? HasSignBit(b, x) : b.Less(AsNumber(b, x), 0);
  });
  add("ops.Square",
      [](LayerCall& call, Builder& b, Value* x) { return call.Tf("Square", {AsNumber(b, x)}); });
  add("ops.Trunc", [](LayerCall&, Builder& b, Value* x) {
    return IsFloat(x->dtype()) ? b.Where(b.Less(x, 0), b.Op("Ceil", {x}), b.Op("Floor", {x})) : x;
  });
  add({"ops.Array", "ops.Cast", "ops.ConvertToTensor"}, [](LayerCall& call, Builder&, Value* x) {
    call.Ignore({"sparse", "ragged"});
    return CastTo(call, x, Parameter(call, 1, "dtype").dtype(x->dtype()));
  });
  add("ops.SaturateCast", [](LayerCall& call, Builder&, Value* x) {
    return Saturated(call, x, call.setting("dtype").dtype(x->dtype()));
  });
}

}  // namespace

Value* Saturated(const LayerCall& call, Value* x, DType dtype) {
  Builder& b = call.builder();
  const DType from = x->dtype();
  if (!IsNumberOrBool(from) || !IsNumberOrBool(dtype)) FailUnsupported("it takes only numbers");
  if (from == DType::kBool) return CastTo(call, x, dtype);
  if (IsFloat(from)) {
    const double own = LargestFinite(from);
    const double high = IsFloat(dtype) ? std::min(own, LargestFinite(dtype))
                                       : LastBelow(IntegerBounds(dtype).second, from);
    const double low = IsFloat(dtype) ? -high : std::max(-own, IntegerBounds(dtype).first);
    return CastTo(call, b.Clip(x, low, high), dtype);
  }
  const auto [own_low, own_end] = IntegerBounds(from);
  const auto [low, end] = IsFloat(dtype)
                              ? std::pair(-LargestFinite(dtype), LargestFinite(dtype) + 1)
                              : IntegerBounds(dtype);
  if (low > own_low) x = call.Tf("Maximum", {x, b.Scalar(from, static_cast<int64_t>(low))});
  if (end < own_end) x = call.Tf("Minimum", {x, b.Scalar(from, static_cast<uint64_t>(end) - 1)});
  return CastTo(call, x, dtype);
}

Value* NanMask(const LayerCall& call, Value* x) {
  return IsFloat(x->dtype()) ? Predicate(call, "IsNan", {x})
                             : FilledLike(call.builder(), x, DType::kBool, 0);
}

Value* NanReplaced(const LayerCall& call, Value* x, double replacement) {
  return IsFloat(x->dtype()) ? call.builder().Where(NanMask(call, x), replacement, x) : x;
}

void RegisterUnary(Registry& registry) {
  // clang-format off
  for (const auto& [op, twin] : std::initializer_list<std::pair<const char*, const char*>>{
      {"ops.Arccos", "Acos"}, {"ops.Arccosh", "Acosh"}, {"ops.Arcsin", "Asin"},
      {"ops.Arcsinh", "Asinh"}, {"ops.Arctan", "Atan"}, {"ops.Arctanh", "Atanh"}, {"ops.Fabs", "Abs"},
      {"ops.I0", "BesselI0"}}) {
    // clang-format on
    AddLayer(registry, op, [twin](LayerCall& call) {
      return call.Tf(twin, {AsFloat(call, FirstOperand(call))});
    });
  }
  AddLayer(
      registry,
      {"ops.Ceil", "ops.Cos", "ops.Cosh", "ops.Erf", "ops.Erfc", "ops.Exp", "ops.Expm1",
       "ops.Floor", "ops.Lgamma", "ops.Log", "ops.Log1p", "ops.Reciprocal", "ops.Rsqrt", "ops.Sin",
       "ops.Sinh", "ops.Sqrt", "ops.Tan", "ops.Tanh"},
      [](LayerCall& call) { return call.Tf(ClassOf(call), {AsFloat(call, FirstOperand(call))}); });
  AddFloatFormulas(registry);
  AddFormulas(registry);
  AddLayer(registry, "ops.Clip", ClipToRange);
  AddLayer(registry, "ops.Erfinv", InverseErf);
  AddLayer(registry, "ops.NanToNum", NanToNum);
  AddLayer(registry, "ops.Round", RoundToDecimals);
  AddLayer(registry, "ops.View", ViewBits);
  registry.Limit("ops.View", "a NaN loses its sign and payload");
  registry.Limit({"ops.Signbit", "ops.Copysign"}, "a NaN counts as positive");
}

}  // namespace tf2onnx::functions
