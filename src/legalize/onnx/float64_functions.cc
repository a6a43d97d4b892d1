#include <numbers>

#include "absl/container/flat_hash_map.h"
#include "legalize/onnx/rules.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

Value* Abs(Builder& b, Value* x) { return b.Op("Abs", {x}); }
Value* Sin(Builder& b, Value* x) { return b.Op("Sin", {x}); }
Value* Sqrt(Builder& b, Value* x) { return b.Op("Sqrt", {x}); }

// Uses 1 - 2 sin^2(x/2), or sin(2x) / (2 sin x) near the roots of the cosine, where the first form
// cancels. The simpler sin(x + pi/2) would round the argument.
Value* Cos(Builder& b, Value* x) {
  Value* sine = Sin(b, x);
  Value* of_half = Sin(b, b.Mul(x, 0.5));
  Value* near_peak = b.Sub(1, b.Mul(b.Mul(of_half, of_half), 2));
  Value* near_root = b.Div(Sin(b, b.Add(x, x)), b.Add(sine, sine));
  return b.Where(b.Less(Abs(b, near_peak), 0.5), near_root, near_peak);
}

Value* Tan(Builder& b, Value* x) { return b.Div(Sin(b, x), Cos(b, x)); }

// Takes the float32 Atan as a guess g, and adds tan(atan(x) - g), which is the tiny remaining
// angle.
Value* Atan(Builder& b, Value* x) {
  Value* size = Abs(b, x);
  Value* is_steep = b.Less(1, size);
  Value* slope = b.Where(is_steep, b.Op("Reciprocal", {size}), size);
  Value* guess = b.Cast(b.Op("Atan", {b.Cast(slope, DType::kFloat32)}), DType::kFloat64);
  Value* sine = Sin(b, guess);
  Value* cosine = Sqrt(b, b.Sub(1, b.Mul(sine, sine)));
  Value* rest = b.Div(b.Sub(b.Mul(slope, cosine), sine), b.Add(cosine, b.Mul(slope, sine)));
  Value* angle = b.Add(guess, rest);
  return NegatedWhere(b, b.Less(x, 0),
                      b.Where(is_steep, b.Sub(std::numbers::pi / 2, angle), angle));
}

Value* Asin(Builder& b, Value* x) {
  return Atan(b, b.Div(x, Sqrt(b, b.Mul(b.Sub(1, x), b.Add(1, x)))));
}

Value* Acos(Builder& b, Value* x) {
  return b.Mul(Atan(b, Sqrt(b, b.Div(b.Sub(1, x), b.Add(1, x)))), 2);
}

// From exp(x/2), as exp(x) overflows a little before cosh(x) does.
Value* Cosh(Builder& b, Value* x) {
  Value* root = b.Op("Exp", {b.Mul(Abs(b, x), 0.5)});
  return b.Add(b.Mul(b.Mul(root, 0.5), root), b.Div(0.5, b.Mul(root, root)));
}

Value* Sinh(Builder& b, Value* x) { return b.Mul(b.Op("Tanh", {x}), Cosh(b, x)); }

// For large x, asinh and acosh are log(2x). Their usual formulas would overflow there.
Value* UnlessHuge(Builder& b, Value* x, Value* usual) {
  return b.Where(b.Less(1e9, x), b.Add(b.Op("Log", {x}), std::numbers::ln2), usual);
}

Value* Asinh(Builder& b, Value* x) {
  Value* size = Abs(b, x);
  Value* square = b.Mul(x, x);
  Value* excess = b.Add(size, b.Div(square, b.Add(Sqrt(b, b.Add(square, 1)), 1)));
  return NegatedWhere(b, b.Less(x, 0), UnlessHuge(b, size, LogOfOnePlus(b, excess)));
}

Value* Acosh(Builder& b, Value* x) {
  Value* above = b.Sub(x, 1);
  Value* excess = b.Add(above, b.Mul(Sqrt(b, above), Sqrt(b, b.Add(x, 1))));
  return UnlessHuge(b, x, LogOfOnePlus(b, excess));
}

Value* Atanh(Builder& b, Value* x) {
  return b.Mul(b.Sub(LogOfOnePlus(b, x), LogOfOnePlus(b, b.Op("Neg", {x}))), 0.5);
}

// Uses the Taylor series near 0, where 1 - erfc(x) would cancel.
Value* Erf(Builder& b, Value* x) {
  constexpr int kTerms = 9;
  std::vector<double> series;
  double weight = 2 * std::numbers::inv_sqrtpi;
  for (int n = 0; n < kTerms; ++n) {
    series.push_back(weight / (2 * n + 1));
    weight /= -(n + 1);
  }
  Value* near_zero = b.Mul(x, Polynomial(b, b.Mul(x, x), series));
  return b.Where(b.Less(Abs(b, x), 0.25), near_zero, b.Sub(1, PreciseErfc(b, x)));
}

Value* Softsign(Builder& b, Value* x) { return b.Div(x, b.Add(Abs(b, x), 1)); }

Value* Elu(Builder& b, Value* x, double alpha) {
  return b.Where(b.Less(x, 0), b.Mul(ExpMinusOne(b, x), alpha), x);
}

}  // namespace

Value* Float64Function(Builder& builder, const Node& node) {
  using Formula = Value* (*)(Builder&, Value*);
  static const absl::flat_hash_map<std::string_view, Formula> formulas = {
      {"Acos", Acos},         {"Acosh", Acosh}, {"Asin", Asin}, {"Asinh", Asinh},
      {"Atan", Atan},         {"Atanh", Atanh}, {"Cos", Cos},   {"Cosh", Cosh},
      {"Erf", Erf},           {"Sinh", Sinh},   {"Tan", Tan},   {"Softplus", SoftplusByFormula},
      {"Softsign", Softsign},
  };
  Value* x = node.input(0);
  // A missing attribute means the exact default, not the default rounded to float32.
  const auto number = [&](const char* name, double usual) -> double {
    return node.attributes.Has(name) ? node.attributes.Get<float>(name) : usual;
  };
  if (node.op == "Elu") return Elu(builder, x, number("alpha", 1));
  if (node.op == "Selu") {
    return builder.Mul(Elu(builder, x, number("alpha", 1.6732632423543772848)),
                       number("gamma", 1.0507009873554804934));
  }
  if (node.op == "LeakyRelu") {
    return builder.Where(builder.Less(0, x), x, builder.Mul(x, number("alpha", 0.01)));
  }
  const auto found = formulas.find(node.op);
  return found != formulas.end() ? found->second(builder, x) : nullptr;
}

}  // namespace tf2onnx
