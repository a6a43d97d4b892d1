// The distribution functions of the gamma and beta distributions. Each computes the tail on the far
// side of x from the mean, as a weight divided by a continued fraction, so a tiny result keeps its
// digits. All is in float64, as the logarithm of the weight is a difference of large terms.
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "handlers/registry.h"
#include "handlers/tensorflow/special/expansions.h"
#include "handlers/tensorflow/special/gamma.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

using std::numbers::pi;

// Near the mean, a fraction takes 9 steps times the cube root of the smaller parameter.
constexpr int64_t kMostFractionSteps = 2000;
// Below this parameter, nearly all the mass lies in the tail, and 1 - tail cancels.
constexpr double kTinyParameter = 0.01;

// From here on, the saddle point formula is exact enough.
double HugeParameter(const NodeContext& node) {
  return node.output_dtype() == DType::kFloat64 ? 1e6 : 1e4;
}

Value* StepNumber(Builder& b, Value* iteration) {
  return b.Add(b.Cast(iteration, DType::kFloat64), 1);
}

Value* FilledAs(Builder& b, Value* like, double number) {
  return b.Refine(b.Expand(b.Scalar(like->dtype(), number), b.ShapeOf(like)), like->type.shape);
}

Value* StillMatters(Builder& b, Value* change, Value* sum, double tolerance) {
  return AnySet(b, b.Less(b.Mul(b.Op("Abs", {sum}), tolerance), b.Op("Abs", {change})));
}

// excess - a log(ratio), for ratio = 1 + excess / a. Near a ratio of 1, it uses the series of
// log(ratio) = 2 atanh(v), whose first term cancels exactly.
Value* Deviance(Builder& b, Value* a, Value* excess, Value* ratio) {
  constexpr int kTerms = 11;
  constexpr double kLargestRatio = 1e300;
  std::vector<double> series(kTerms);
  for (int k = 0; k < kTerms; ++k) series[k] = 2.0 / (2 * k + 3);
  ratio = b.Where(b.Less(kLargestRatio, ratio), kLargestRatio, ratio);
  Value* v = b.Div(b.Div(excess, a), b.Add(ratio, 1));
  Value* square = b.Mul(v, v);
  Value* near = b.Mul(v, b.Sub(excess, b.Mul(b.Mul(a, square), Polynomial(b, square, series))));
  return b.Where(b.Less(square, 0.04), near, b.Sub(excess, b.Mul(a, b.Op("Log", {ratio}))));
}

struct FractionTerm {
  Value* numerator;
  Value* denominator;
};
// Gives term m, from 1 on.
using FractionTerms = std::function<FractionTerm(Builder&, Value* m)>;

// The lower tail of the beta distribution with the parameters p and q, at x. The gamma distribution
// is its limit for x = 0, where q x stays finite.
struct LowerTail {
  Value* FirstDenominator(Builder& b) const { return b.Mul(b.Div(p, b.Add(p, 1)), room); }

  // The contracted fraction of DiDonato and Morris, in which nothing cancels near the mean.
  FractionTerm Term(Builder& b, Value* m) const {
    Value* before = b.Add(p, b.Sub(m, 1));
    Value* middle = b.Add(before, m);
    Value* shared = b.Div(b.Mul(m, b.Sub(qx, b.Mul(m, x))), middle);
    Value* last = b.Mul(b.Div(b.Add(p, m), b.Add(middle, 2)), b.Add(room, b.Mul(m, b.Sub(2, x))));
    return {b.Mul(b.Mul(b.Div(before, middle), shared), b.Add(qx, b.Mul(before, x))),
            b.Add(b.Add(m, shared), last)};
  }

  // 1 minus the tail for a tiny p, from the power series in x. `lead` is the logarithm of the
  // series' first term, times gamma(1 + p).
  Value* Complement(Builder& b, Value* lead, Value* is_needed, double tolerance) const;

  Value* p;
  Value* x;
  Value* qx;
  // 1 + p - (p + q) x.
  Value* room;
};

// log(gamma(z + h) / gamma(z)) for a tiny h, as Gauss's quadrature of the digamma function.
Value* LogGammaGain(Builder& b, Value* z, Value* h) {
  const double offset = std::sqrt(0.15);
  const auto three = [&](const std::vector<double>& numbers) {
    return b.Constant(Tensor::FromDoubles(DType::kFloat64, {3}, numbers));
  };
  const auto widened = [&](Value* x) { return b.Unsqueeze(x, {ResolveAxis(-1, x, 1)}); };
  Value* points =
      b.Add(widened(b.Add(z, 1)), b.Mul(widened(h), three({0.5 - offset, 0.5, 0.5 + offset})));
  Value* slopes = b.Mul(DigammaOfPositive(b, points), three({5.0 / 18, 8.0 / 18, 5.0 / 18}));
  const auto slope = [&](int i) {
    return b.Gather(slopes, b.Scalar(DType::kInt64, i), ResolveAxis(-1, slopes));
  };
  return b.Sub(b.Mul(h, b.Add(b.Add(slope(0), slope(1)), slope(2))), LogOfOnePlus(b, b.Div(h, z)));
}

Value* LowerTail::Complement(Builder& b, Value* lead, Value* is_needed, double tolerance) const {
  const LoopBody step = [&](Builder& in, Value* iteration, const Values& carried) {
    Value* n = StepNumber(in, iteration);
    Value* power = in.Mul(carried[1], in.Sub(x, in.Div(qx, n)));
    Value* change = in.Div(power, in.Add(p, n));
    Value* sum = in.Add(carried[0], change);
    return LoopStep{{sum, power}, {}, StillMatters(in, change, sum, tolerance)};
  };
  Value* zeros = b.Where(is_needed, b.Mul(lead, 0), kNaN);
  Value* sum = IterateToConvergence(b, kMostFractionSteps, {zeros, b.Add(zeros, 1)}, step)[0];
  Value* logarithm = b.Sub(lead, LogGammaGain(b, b.Scalar(DType::kFloat64, 1), p));
  Value* rest = b.Mul(b.Mul(b.Op("Exp", {logarithm}), p), sum);
  return b.Op("Neg", {b.Add(ExpMinusOne(b, logarithm), rest)});
}

// A point of either distribution, seen from its mean.
struct TailPoint {
  // Whether the tail to compute lies above the point.
  Value* is_upper;
  // The variance of the distance, and the distance from the mean.
  Value* variance;
  Value* excess;
  // A third of this, over the standard deviation, is the saddle point's correction at the mean.
  Value* skew;
  // Minus the logarithm of the weight, without the terms that follow.
  Value* deviance;
  Value* stirling_remainders;
};

// The formula of Lugannani and Rice. Its error falls with the third power of the deviation.
Value* SaddlePointTail(Builder& b, const TailPoint& point) {
  Value* deviation = b.Op("Sqrt", {point.variance});
  Value* root = NegatedWhere(b, b.Less(point.excess, 0), b.Op("Sqrt", {point.deviance}));
  Value* correction =
      b.Where(b.Less(point.deviance, 1e-8), b.Div(point.skew, b.Mul(deviation, 3)),
              b.Sub(b.Div(1 / std::numbers::sqrt2, root), b.Div(deviation, point.excess)));
  Value* density = b.Div(b.Op("Exp", {b.Op("Neg", {point.deviance})}), std::sqrt(2 * pi));
  Value* normal = b.Mul(PreciseErfc(b, NegatedWhere(b, b.Not(point.is_upper), root)), 0.5);
  return b.Add(normal, NegatedWhere(b, point.is_upper, b.Mul(density, correction)));
}

// Sums the fraction by Steed's method, which lets the first denominator be 0.
Value* TailAt(NodeContext& node, const TailPoint& point, Value* first, const FractionTerms& terms) {
  Builder& b = node.builder();
  const double tolerance = Expansions(b, node.output_dtype()).tolerance();
  const LoopBody step = [&](Builder& in, Value* iteration, const Values& carried) {
    const auto [numerator, denominator] = terms(in, StepNumber(in, iteration));
    Value* ratio = in.Op("Reciprocal", {in.Add(denominator, in.Mul(numerator, carried[1]))});
    Value* change = in.Mul(in.Mul(numerator, ratio), carried[2]);
    Value* sum = in.Add(carried[0], change);
    return LoopStep{{sum, ratio, in.Op("Neg", {in.Mul(ratio, change)})},
                    {},
                    StillMatters(in, change, sum, tolerance)};
  };
  Value* weight = b.Mul(b.Op("Exp", {b.Sub(point.stirling_remainders, point.deviance)}),
                        b.Op("Sqrt", {b.Div(point.variance, 2 * pi)}));
  Value* is_huge = b.Less(HugeParameter(node), point.variance);
  Value* is_summed = b.And(b.Less(0, weight), b.Not(is_huge));
  // A NaN does not keep the loop going.
  first = b.Where(is_summed, first, kNaN);
  const Values start = {first, FilledAs(b, first, 0), FilledAs(b, first, 1)};
  Value* fraction = IterateToConvergence(b, kMostFractionSteps, start, step)[0];
  return WhereRare(
      b, is_huge, [&](Builder& in) { return SaddlePointTail(in, point); },
      b.Where(is_summed, b.Div(weight, fraction), weight));
}

Value* IncompleteGamma(NodeContext& node) {
  Builder& b = node.builder();
  Value* a = Float64Argument(node, 0);
  Value* x = Float64Argument(node, 1);
  a = b.Where(b.Equal(a, kInfinity), LargestFinite(DType::kFloat64), a);
  Value* excess = b.Sub(x, a);
  const TailPoint point = {.is_upper = b.Less(1, excess),
                           .variance = a,
                           .excess = excess,
                           .skew = b.Scalar(DType::kFloat64, 1),
                           .deviance = Deviance(b, a, excess, b.Div(x, a)),
                           .stirling_remainders = b.Op("Neg", {StirlingRemainder(b, a)})};
  const LowerTail lower = {a, b.Scalar(DType::kFloat64, 0), x, b.Sub(1, excess)};
  // The upper tail has Legendre's fraction.
  Value* upper_first = b.Add(excess, 1);
  const FractionTerms terms = [&](Builder& in, Value* m) {
    const FractionTerm below = lower.Term(in, m);
    return FractionTerm{
        in.Where(point.is_upper, in.Mul(m, in.Sub(a, m)), below.numerator),
        in.Where(point.is_upper, in.Add(upper_first, in.Add(m, m)), below.denominator)};
  };
  Value* tail =
      TailAt(node, point, b.Where(point.is_upper, upper_first, lower.FirstDenominator(b)), terms);
  Value* is_valid = b.And(b.Less(0, a), b.Binary("LessOrEqual", 0, x));
  if (node.op() == "Igamma") {
    Value* y = b.Where(is_valid, b.Where(point.is_upper, b.Sub(1, tail), tail), kNaN);
    return b.Cast(b.Where(b.Equal(x, 0), 0, y), node.output_dtype());
  }
  Value* is_tiny = b.And(b.Less(a, kTinyParameter), b.And(b.Not(point.is_upper), b.Less(0, x)));
  const auto complement = [&](Builder& in) {
    return lower.Complement(in, in.Mul(a, in.Op("Log", {x})), is_tiny,
                            Expansions(in, node.output_dtype()).tolerance());
  };
  Value* y = WhereRare(b, is_tiny, complement, b.Where(point.is_upper, tail, b.Sub(1, tail)));
  return b.Cast(b.Where(is_valid, y, kNaN), node.output_dtype());
}

// The later rules win, as in TensorFlow.
Value* WithBetaEdges(Builder& b, Value* y, Value* p, Value* q, Value* x) {
  y = b.Where(b.Or(b.Equal(x, 0), b.Equal(x, 1)), x, y);
  y = b.Where(b.Equal(p, 0), 1, b.Where(b.Equal(q, 0), 0, y));
  Value* is_void = b.Or(b.Or(b.Less(p, 0), b.Less(q, 0)), b.And(b.Equal(p, 0), b.Equal(q, 0)));
  return b.Where(b.Or(is_void, b.Or(b.Less(x, 0), b.Less(1, x))), kNaN, y);
}

Value* IncompleteBeta(NodeContext& node) {
  Builder& b = node.builder();
  Value* p = Float64Argument(node, 0);
  Value* q = Float64Argument(node, 1);
  Value* x = Float64Argument(node, 2);
  Value* rest = b.Sub(1, x);
  Value* total = b.Add(p, q);
  Value* excess = b.Sub(b.Mul(q, x), b.Mul(p, rest));
  const TailPoint point = {
      .is_upper = b.Less(b.Sub(rest, x), excess),
      .variance = b.Mul(p, b.Div(q, total)),
      .excess = excess,
      .skew = b.Div(b.Sub(q, p), total),
      .deviance = b.Add(Deviance(b, p, excess, b.Mul(x, b.Div(total, p))),
                        Deviance(b, q, b.Op("Neg", {excess}), b.Mul(rest, b.Div(total, q)))),
      .stirling_remainders = b.Sub(StirlingRemainder(b, total),
                                   b.Add(StirlingRemainder(b, p), StirlingRemainder(b, q)))};
  // The upper tail is the lower one of the mirrored distribution.
  Value* position = b.Where(point.is_upper, rest, x);
  const LowerTail lower = {b.Where(point.is_upper, q, p), position,
                           b.Mul(b.Where(point.is_upper, p, q), position),
                           b.Sub(1, NegatedWhere(b, point.is_upper, excess))};
  Value* tail = TailAt(node, point, lower.FirstDenominator(b),
                       [&](Builder& in, Value* m) { return lower.Term(in, m); });
  Value* is_tiny = b.And(b.Less(q, kTinyParameter), point.is_upper);
  const auto complement = [&](Builder& in) {
    Value* lead = in.Add(in.Mul(q, in.Op("Log", {rest})), LogGammaGain(in, p, q));
    return lower.Complement(in, lead, is_tiny, Expansions(in, node.output_dtype()).tolerance());
  };
  Value* y = WhereRare(b, is_tiny, complement, b.Where(point.is_upper, b.Sub(1, tail), tail));
  return b.Cast(WithBetaEdges(b, y, p, q, x), node.output_dtype());
}

}  // namespace

void RegisterIncompleteIntegrals(Registry& registry) {
  registry.Add({"Igamma", "Igammac"}, IncompleteGamma);
  registry.Add("Betainc", IncompleteBeta);
  registry.Limit({"Igamma", "Igammac", "Betainc"},
                 "keeps the digits that TensorFlow loses for very large or small parameters");
}

}  // namespace tf2onnx
