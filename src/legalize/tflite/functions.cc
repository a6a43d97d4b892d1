// The elementary functions that TFLite lacks, or that its default delegate, XNNPACK, gets wrong.
#include <cmath>
#include <limits>
#include <numbers>

#include "ir/match.h"
#include "legalize/tflite/legalize.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::ln2;

Value* Magnitude(Builder& b, Value* x) { return b.Op("Abs", {x}); }
Value* Root(Builder& b, Value* x) { return b.Op("Sqrt", {x}); }

Value* WithSignOf(Builder& b, Value* x, Value* magnitude) {
  return NegatedWhere(b, b.Less(x, 0), magnitude);
}

Value* Angle(Builder& b, Value* y, Value* x) {
  return Emit(b, "Atan2", {y, x}, {y->dtype(), Broadcast(y->type.shape, x->type.shape)});
}
Value* OtherSide(Builder& b, Value* x) { return Root(b, b.Mul(b.Sub(1, x), b.Add(1, x))); }

// XNNPACK's Log has few digits near 1, so near 0 this is the series of 2 atanh(x / (2 + x)).
constexpr double kSeriesReach = 0.3;
Value* Log1pSeries(Builder& b, Value* x) {
  Value* ratio = b.Div(x, b.Add(x, 2));
  return b.Mul(ratio, Polynomial(b, b.Mul(ratio, ratio), {2, 2. / 3, 2. / 5, 2. / 7, 2. / 9}));
}

Value* Log1p(Builder& b, Value* x) {
  return b.Where(b.Less(Magnitude(b, x), kSeriesReach), Log1pSeries(b, x),
                 b.Op("Log", {b.Add(x, 1)}));
}

// The Taylor series near 0, and formula 7.1.26 of Abramowitz and Stegun beyond.
Value* Erf(Builder& b, Value* x) {
  constexpr int kTerms = 8;
  std::vector<double> series;
  double term = 2 * inv_sqrtpi;
  for (int n = 0; n < kTerms; ++n) {
    series.push_back(term / (2 * n + 1));
    term /= -(n + 1);
  }
  Value* square = b.Mul(x, x);
  Value* t = b.Div(1, b.Add(b.Mul(Magnitude(b, x), 0.3275911), 1));
  Value* factor =
      Polynomial(b, t, {0, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429});
  Value* far = b.Sub(1, b.Mul(factor, b.Op("Exp", {b.Op("Neg", {square})})));
  return b.Where(b.Less(square, 0.5), b.Mul(x, Polynomial(b, square, series)),
                 WithSignOf(b, x, far));
}

// exp(x) / 2, as a product of two factors, since exp(x) overflows before its half does.
Value* HalfExp(Builder& b, Value* x) {
  Value* root = b.Op("Exp", {b.Mul(x, 0.5)});
  return b.Mul(b.Mul(root, 0.5), root);
}

Value* Cosh(Builder& b, Value* x) { return b.Add(HalfExp(b, x), HalfExp(b, b.Op("Neg", {x}))); }

Value* Sinh(Builder& b, Value* x) {
  Value* near = b.Mul(x, Polynomial(b, b.Mul(x, x), {1, 1. / 6, 1. / 120, 1. / 5040, 1. / 362880}));
  return b.Where(b.Less(Magnitude(b, x), 1), near,
                 b.Sub(HalfExp(b, x), HalfExp(b, b.Op("Neg", {x}))));
}

// For large x, where x * x would overflow, asinh and acosh are both log(2x).
Value* OrLogarithm(Builder& b, Value* x, Value* result) {
  return b.Where(b.Less(1e8, x), b.Add(b.Op("Log", {x}), ln2), result);
}

Value* Asinh(Builder& b, Value* x) {
  Value* size = Magnitude(b, x);
  Value* square = b.Mul(x, x);
  Value* excess = b.Add(size, b.Div(square, b.Add(Root(b, b.Add(square, 1)), 1)));
  return WithSignOf(b, x, OrLogarithm(b, size, Log1p(b, excess)));
}

Value* Acosh(Builder& b, Value* x) {
  Value* excess = b.Sub(x, 1);
  return OrLogarithm(b, x, Log1p(b, b.Add(excess, b.Mul(Root(b, excess), Root(b, b.Add(x, 1))))));
}

Value* Elementary(const Spelling& s) {
  Builder& b = s.b;
  Value* x = InWorkingPrecision(b, s.input(0));
  const std::string& op = s.node.op;
  const auto result = [&] {
    if (op == "Acos") return Angle(b, OtherSide(b, x), x);
    if (op == "Asin") return Angle(b, x, OtherSide(b, x));
    if (op == "Atan") return Angle(b, x, b.Expand(b.Scalar(x->dtype(), 1), b.ShapeOf(x)));
    if (op == "Tan") return b.Div(b.Op("Sin", {x}), b.Op("Cos", {x}));
    if (op == "Acosh") return Acosh(b, x);
    if (op == "Asinh") return Asinh(b, x);
    if (op == "Atanh") return b.Mul(b.Sub(Log1p(b, x), Log1p(b, b.Op("Neg", {x}))), 0.5);
    if (op == "Cosh") return Cosh(b, x);
    if (op == "Sinh") return Sinh(b, x);
    if (op == "Erf") return Erf(b, x);
    return b.Add(b.Max(x, 0), Log1p(b, b.Op("Exp", {b.Op("Neg", {Magnitude(b, x)})})));
  };
  return b.Cast(result(), s.type().dtype);
}

// Expm1 and Log1p.
Value* NearZero(const Spelling& s) {
  Builder& b = s.b;
  Value* x = InWorkingPrecision(b, s.input(0));
  Value* y = s.node.op == "Expm1" ? ExpMinusOne(b, x) : Log1p(b, x);
  // XNNPACK's Exp and Log lose NaN and infinity.
  Value* is_plain = b.Less(x, std::numeric_limits<double>::infinity());
  return b.Cast(b.Where(is_plain, y, x), s.type().dtype);
}

// The sum of a spelled-out LogSoftmax is near 1 for a likely class.
Value* LogOfExponentials(const Spelling& s) {
  Builder& b = s.b;
  Value* x = s.input(0);
  const Node* sum = EmittedAs(x, "Sum");
  if (sum == nullptr || EmittedAs(sum->input(0), "Exp") == nullptr) return nullptr;
  Value* excess = b.Sub(x, 1);
  return b.Where(b.Less(Magnitude(b, excess), kSeriesReach), Log1pSeries(b, excess),
                 s.As("Log", {x}));
}

// XNNPACK's sine and cosine leave [-1, 1] from about 1e8 on, so a large x is reduced modulo 2 pi.
// From 2^24 on floats are 2 apart, and the remainder is exact for some number that rounds to x.
Value* Periodic(const Spelling& s) {
  if (s.type().dtype != DType::kFloat32) return nullptr;
  Builder& b = s.b;
  Value* x = s.input(0);
  Value* rest = b.Binary("Mod", x, 2 * std::numbers::pi);
  return s.As(s.node.op, {b.Where(b.Less(Magnitude(b, x), 0x1p24), x, rest)});
}

// XNNPACK's Sigmoid gives NaN beyond 1e27. Masks that fill in the lowest float lead to such inputs.
Value* Sigmoid(const Spelling& s) {
  constexpr double kSaturated = 128;
  if (s.type().dtype != DType::kFloat32) return nullptr;
  // Levels are bounded.
  const Node* dequantize = MadeBy(s.input(0), "Dequantize");
  if (dequantize != nullptr &&
      std::abs(ConstantScalar(dequantize->input(1)).value_or(kSaturated)) < kSaturated)
    return nullptr;
  return s.As("Sigmoid", {s.b.Clip(s.input(0), -kSaturated, kSaturated)});
}

}  // namespace

void AddTfliteFunctionRules(SpellingTarget& target) {
  for (const char* op : {"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cosh", "Erf", "Sinh",
                         "Softplus", "Tan"})
    target.rules[op] = Elementary;
  target.rules.insert({{"Cos", Periodic},
                       {"Expm1", NearZero},
                       {"Log", LogOfExponentials},
                       {"Log1p", NearZero},
                       {"Sigmoid", Sigmoid},
                       {"Sin", Periodic}});
}

}  // namespace tf2onnx
