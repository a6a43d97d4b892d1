// Elementwise functions of complex numbers in which the two parts mix.
#include <limits>

#include "handlers/registry.h"
#include "handlers/tensorflow/complex/complex_parts.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

Value* RealFunction(NodeContext& node, std::string_view op, const Values& arguments) {
  return RunRealHandler(node, op, arguments)[0];
}

Value* SumOfSquares(Builder& b, const Parts& z) {
  return b.Add(b.Mul(z.real, z.real), b.Mul(z.imag, z.imag));
}

Parts DividedBy(Builder& b, const Parts& z, Value* divisor) {
  return MapParts(z, [&](Value* part) { return b.Div(part, divisor); });
}

Parts ZeroWhere(Builder& b, Value* condition, const Parts& z) {
  return MapParts(z, [&](Value* part) { return b.Where(condition, 0, part); });
}

// A finite, positive number near |z|. After dividing by it, the parts can be squared without
// overflow.
Value* Scale(Builder& b, const Parts& z) {
  Value* sum = b.Add(b.Op("Abs", {z.real}), b.Op("Abs", {z.imag}));
  const auto clip = [&]<typename T>(T) {
    return b.Clip(sum, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  };
  return sum->dtype() == DType::kFloat64 ? clip(0.0) : clip(0.0F);
}

Value* Magnitude(Builder& b, const Parts& z) {
  Value* scale = Scale(b, z);
  return b.Mul(b.Op("Sqrt", {SumOfSquares(b, DividedBy(b, z, scale))}), scale);
}

Value* Angle(NodeContext& node, const Parts& z) {
  return RealFunction(node, "Atan2", {z.imag, z.real});
}

Parts Mul(NodeContext& node, const Parts& x, const Parts& y) {
  return Multiply(node.builder(), x, y);
}

Parts Div(NodeContext& node, const Parts& x, const Parts& y) {
  Builder& b = node.builder();
  Value* scale = Scale(b, y);
  const Parts scaled = DividedBy(b, y, scale);
  const Parts direction = DividedBy(b, Conjugate(b, scaled), SumOfSquares(b, scaled));
  return DividedBy(b, Multiply(b, x, direction), scale);
}

Parts MulNoNan(NodeContext& node, const Parts& x, const Parts& y) {
  return ZeroWhere(node.builder(), IsZero(node.builder(), y), Mul(node, x, y));
}

Parts DivNoNan(NodeContext& node, const Parts& x, const Parts& y) {
  return ZeroWhere(node.builder(), IsZero(node.builder(), y), Div(node, x, y));
}

Parts SquaredDifference(NodeContext& node, const Parts& x, const Parts& y) {
  Builder& b = node.builder();
  return FromReal(b, SumOfSquares(b, {b.Sub(x.real, y.real), b.Sub(x.imag, y.imag)}));
}

Parts Square(NodeContext& node, const Parts& z) { return Mul(node, z, z); }

Parts Reciprocal(NodeContext& node, const Parts& z) {
  Builder& b = node.builder();
  return Div(node, FromReal(b, b.Scalar(z.real->dtype(), 1)), z);
}

Parts Sign(NodeContext& node, const Parts& z) {
  Builder& b = node.builder();
  const Parts scaled = DividedBy(b, z, Scale(b, z));
  return ZeroWhere(b, IsZero(b, z), DividedBy(b, scaled, b.Op("Sqrt", {SumOfSquares(b, scaled)})));
}

// Returns (x cos(angle), y sin(angle)). The second part is 0 where the sine is, even if y is
// infinite.
Parts Turned(NodeContext& node, Value* x, Value* y, Value* angle) {
  Builder& b = node.builder();
  return {b.Mul(x, RealFunction(node, "Cos", {angle})),
          RealFunction(node, "MulNoNan", {y, RealFunction(node, "Sin", {angle})})};
}

Parts Exp(NodeContext& node, const Parts& z) {
  Value* length = node.builder().Op("Exp", {z.real});
  return Turned(node, length, length, z.imag);
}

Parts Log(NodeContext& node, const Parts& z) {
  Builder& b = node.builder();
  return {b.Op("Log", {Magnitude(b, z)}), Angle(node, z)};
}

// e^x cos y - 1 = (e^x - 1) cos y - 2 sin^2(y / 2), which keeps its digits near 0.
Parts Expm1(NodeContext& node, const Parts& z) {
  Builder& b = node.builder();
  const Parts turned = Turned(node, ExpMinusOne(b, z.real), b.Op("Exp", {z.real}), z.imag);
  Value* sine = RealFunction(node, "Sin", {b.Mul(z.imag, 0.5)});
  return {b.Sub(turned.real, b.Mul(b.Mul(sine, sine), 2)), turned.imag};
}

Parts Log1p(NodeContext& node, const Parts& z) {
  Builder& b = node.builder();
  const Parts plain = Log(node, {b.Add(z.real, 1), z.imag});
  Value* square = SumOfSquares(b, z);
  Value* near_zero = b.Mul(LogOfOnePlus(b, b.Add(square, b.Mul(z.real, 2))), 0.5);
  return {b.Where(b.Less(square, 0.25), near_zero, plain.real), plain.imag};
}

Parts Pow(NodeContext& node, const Parts& x, const Parts& y) {
  Builder& b = node.builder();
  return ZeroWhere(b, b.And(IsZero(b, x), b.Less(0, y.real)),
                   Exp(node, Multiply(b, y, Log(node, x))));
}

// Computes the larger part of the root first, as its formula adds two terms that can't cancel.
Parts Sqrt(NodeContext& node, const Parts& z) {
  Builder& b = node.builder();
  Value* larger =
      b.Op("Sqrt", {b.Add(b.Mul(Magnitude(b, z), 0.5), b.Mul(b.Op("Abs", {z.real}), 0.5))});
  Value* smaller = RealFunction(node, "DivNoNan", {b.Op("Abs", {z.imag}), b.Mul(larger, 2)});
  Value* is_left = b.Less(z.real, 0);
  return {b.Where(is_left, smaller, larger),
          NegatedWhere(b, HasSignBit(b, z.imag), b.Where(is_left, larger, smaller))};
}

Parts Rsqrt(NodeContext& node, const Parts& z) { return Reciprocal(node, Sqrt(node, z)); }

Parts Sinh(NodeContext& node, const Parts& z) {
  Value* sinh = RealFunction(node, "Sinh", {z.real});
  return Turned(node, sinh, RealFunction(node, "Cosh", {z.real}), z.imag);
}

Parts Cosh(NodeContext& node, const Parts& z) {
  Value* cosh = RealFunction(node, "Cosh", {z.real});
  return Turned(node, cosh, RealFunction(node, "Sinh", {z.real}), z.imag);
}

// sinh(z) / cosh(z), with both divided by cosh(real part) beforehand, as that may overflow.
Parts Tanh(NodeContext& node, const Parts& z) {
  Value* tanh = RealFunction(node, "Tanh", {z.real});
  Value* one = node.builder().Scalar(tanh->dtype(), 1);
  const Parts numerator = Turned(node, tanh, one, z.imag);
  return Div(node, numerator, Turned(node, one, tanh, z.imag));
}

Parts Sigmoid(NodeContext& node, const Parts& z) {
  Builder& b = node.builder();
  const auto half = [&](Value* part) { return b.Mul(part, 0.5); };
  const Parts centred = MapParts(Tanh(node, MapParts(z, half)), half);
  return {b.Add(centred.real, 0.5), centred.imag};
}

Parts Swapped(const Parts& z) { return {z.imag, z.real}; }

// With s(z) for swapping the parts, sin(z) = s(sinh(s(z))). Tan and Cos work alike.
Parts Sin(NodeContext& node, const Parts& z) { return Swapped(Sinh(node, Swapped(z))); }
Parts Tan(NodeContext& node, const Parts& z) { return Swapped(Tanh(node, Swapped(z))); }
Parts Cos(NodeContext& node, const Parts& z) {
  return Conjugate(node.builder(), Cosh(node, Swapped(z)));
}

auto OnParts(Parts (*function)(NodeContext&, const Parts&)) {
  return [function](NodeContext& node) {
    return JoinParts(node.builder(), function(node, InputParts(node, 0)));
  };
}

auto OnParts(Parts (*function)(NodeContext&, const Parts&, const Parts&)) {
  return [function](NodeContext& node) {
    const Parts x = InputParts(node, 0);
    return JoinParts(node.builder(), function(node, x, InputParts(node, 1)));
  };
}

}  // namespace

void RegisterComplexArithmetic(Registry& registry) {
  const auto add = [&](const OpNames& ops, auto handler) {
    registry.Add(ops, handler, Operands::kComplex);
  };
  add("Angle", [](NodeContext& node) { return Angle(node, InputParts(node, 0)); });
  add("ComplexAbs",
      [](NodeContext& node) { return Magnitude(node.builder(), InputParts(node, 0)); });
  add("Cos", OnParts(Cos));
  add("Cosh", OnParts(Cosh));
  add({"Div", "RealDiv"}, OnParts(Div));
  add("DivNoNan", OnParts(DivNoNan));
  add("Exp", OnParts(Exp));
  add("Expm1", OnParts(Expm1));
  add("Log", OnParts(Log));
  add("Log1p", OnParts(Log1p));
  add("Mul", OnParts(Mul));
  add("MulNoNan", OnParts(MulNoNan));
  add("Pow", OnParts(Pow));
  add({"Reciprocal", "Inv"}, OnParts(Reciprocal));
  add("Rsqrt", OnParts(Rsqrt));
  add("Sigmoid", OnParts(Sigmoid));
  add("Sign", OnParts(Sign));
  add("Sin", OnParts(Sin));
  add("Sinh", OnParts(Sinh));
  add("Sqrt", OnParts(Sqrt));
  add("Square", OnParts(Square));
  add("SquaredDifference", OnParts(SquaredDifference));
  add("Tan", OnParts(Tan));
  add("Tanh", OnParts(Tanh));
  registry.Limit({"Div", "RealDiv", "Reciprocal", "Inv", "Rsqrt"},
                 "a complex division by 0 or infinity gives NaN");
}

}  // namespace tf2onnx
