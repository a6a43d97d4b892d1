#include "handlers/tensorflow/random/rejection_sampling.h"

#include <cstdint>

#include "handlers/tensorflow/special/gamma.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

Value* LogOf(Builder& b, Value* x) { return b.Op("Log", {x}); }
Value* AtMost(Builder& b, const Operand& x, const Operand& y) {
  return b.Binary("LessOrEqual", x, y);
}

// Maps a uniform number to a whole number from a bell with heavy tails, which covers the wanted
// distribution.
struct Hat {
  Hat(Builder& b, Value* u, Value* tails, Value* width, Value* middle) {
    u = b.Sub(u, 0.5);
    margin = b.Sub(0.5, b.Op("Abs", {u}));
    Value* stretch = b.Add(b.Div(b.Add(tails, tails), margin), width);
    candidate = b.Op("Floor", {b.Add(b.Mul(stretch, u), middle)});
    slope = b.Add(b.Div(tails, b.Mul(margin, margin)), width);
  }

  // The box that lies wholly under the distribution.
  Value* IsInBox(Builder& b, Value* v, Value* height) const {
    return b.And(AtMost(b, 0.07, margin), AtMost(b, v, height));
  }

  Value* margin;
  Value* candidate;
  Value* slope;
};

// An alpha below 1 is raised by 1.
Value* GammaCenter(Builder& b, Value* alpha) {
  return b.Where(b.Less(alpha, 1), b.Add(alpha, 2.0 / 3), b.Sub(alpha, 1.0 / 3));
}

double HighestSample(DType dtype) {
  if (IsFloat(dtype)) return LargestFinite(dtype);
  return dtype == DType::kInt32 ? INT32_MAX : static_cast<double>(INT64_MAX);
}

}  // namespace

Value* ForEachSample(Builder& b, Value* parameter, Value* shape) {
  return b.Reshape(b.Expand(b.Cast(parameter, DType::kFloat64), shape), Ints{-1});
}

Value* SampleUntilAccepted(
    NodeContext& node, const Values& state,
    const std::function<Attempt(NodeContext&, const SamplingRound&)>& attempt) {
  // Only parameters on which TensorFlow would never end need this many.
  constexpr int64_t kMostRounds = 200;
  Builder& b = node.builder();
  const LoopBody round = [&](Builder& in, Value* number, const Values& carried) {
    NodeContext inner = node.With({}, in);
    Value* places = carried[1];
    const Attempt made = attempt(inner, {number, carried[2], {carried.begin() + 3, carried.end()}});
    Value* missing = TruePositions(in, in.Not(made.accepted));
    Values next = {in.Op("ScatterElements", {carried[0], places, made.samples}),
                   in.Gather(places, missing), in.Add(carried[2], SizeAlong(in, places, 0))};
    for (Value* part : made.state) next.push_back(in.Gather(part, missing));
    return LoopStep{next, {}, in.Less(0, SizeAlong(in, missing, 0))};
  };
  Values start = {b.Expand(b.Scalar(DType::kFloat64, 0), RowCount(b, state[0])),
                  RowNumbers(b, state[0]), b.Scalar(DType::kInt64, 0)};
  start.insert(start.end(), state.begin(), state.end());
  Value* has_any = b.Less(0, SizeAlong(b, state[0], 0));
  return BuildLoop(b, {b.Vector({kMostRounds}), start, has_any}, round)[0];
}

Value* GammaRoot(Builder& b, Value* alpha, Value* normal) {
  return b.Add(b.Mul(b.Div(1.0 / 3, b.Op("Sqrt", {GammaCenter(b, alpha)})), normal), 1);
}

Attempt GammaAttempt(Builder& b, Value* alpha, Value* normal, Value* uniform, Value* boost) {
  Value* is_boosted = b.Less(alpha, 1);
  Value* center = GammaCenter(b, alpha);
  Value* root = GammaRoot(b, alpha, normal);
  Value* cube = b.Mul(b.Mul(root, root), root);
  Value* square = b.Mul(normal, normal);
  Value* bound = b.Add(b.Mul(square, 0.5), b.Mul(center, b.Add(b.Sub(1, cube), LogOf(b, cube))));
  Value* fits = b.Or(b.Less(uniform, b.Sub(1, b.Mul(b.Mul(square, 0.0331), square))),
                     b.Less(LogOf(b, uniform), bound));
  Value* is_valid = b.And(b.Less(0, center), b.Less(center, kInfinity));
  Value* factor = b.Where(is_boosted, b.Binary("Pow", boost, b.Op("Reciprocal", {alpha})), 1);
  return {b.Mul(b.Mul(center, cube), factor), b.Or(b.And(b.Less(0, root), fits), b.Not(is_valid))};
}

Attempt PoissonAttempt(NodeContext& node, Value* rate, Value* u, Value* v) {
  Builder& b = node.builder();
  Value* width = b.Add(b.Mul(b.Op("Sqrt", {rate}), 2.53), 0.931);
  const Hat hat(b, u, b.Sub(b.Mul(width, 0.02483), 0.059), width, b.Add(rate, 0.43));
  Value* k = hat.candidate;
  Value* area = b.Add(b.Div(1.1328, b.Sub(width, 3.4)), 1.1239);
  Value* log_chance =
      b.Sub(b.Sub(b.Mul(k, LogOf(b, rate)), rate), LogGammaOfPositive(b, b.Add(k, 1)));
  Value* is_hopeless = b.Or(b.Less(k, 0), b.And(b.Less(hat.margin, 0.013), b.Less(hat.margin, v)));
  Value* is_under = AtMost(b, LogOf(b, b.Div(b.Mul(v, area), hat.slope)), log_chance);
  Value* fits = b.Or(hat.IsInBox(b, v, b.Sub(0.9277, b.Div(3.6224, b.Sub(width, 2)))),
                     b.And(b.Not(is_hopeless), is_under));
  Value* is_finite = b.Less(rate, kInfinity);
  return {b.Where(is_finite, k, rate),
          b.Or(b.And(fits, AtMost(b, k, HighestSample(node.output_dtype()))), b.Not(is_finite))};
}

Attempt BinomialAttempt(Builder& b, Value* count, Value* chance, Value* u, Value* v) {
  Value* mean = b.Mul(count, chance);
  Value* deviation = b.Op("Sqrt", {b.Mul(mean, b.Sub(1, chance))});
  Value* width = b.Add(b.Mul(deviation, 2.53), 1.15);
  Value* tails = b.Add(b.Sub(b.Mul(width, 0.0248), 0.0873), b.Mul(chance, 0.01));
  const Hat hat(b, u, tails, width, b.Add(mean, 0.5));
  Value* k = hat.candidate;
  Value* odds = b.Div(chance, b.Sub(1, chance));
  Value* mode = b.Op("Floor", {b.Mul(b.Add(count, 1), chance)});

  // The logarithm of the chance of k over that of the mode, from four factorials.
  Values factorials = {mode, b.Sub(count, mode), k, b.Sub(count, k)};
  for (Value*& n : factorials) n = b.Unsqueeze(n, {0});
  Value* numbers = b.Concat(factorials);
  // TensorFlow has a table for the small ones, which matters if the count is not whole.
  Value* remainders = StirlingRemainder(
      b, b.Add(b.Where(AtMost(b, numbers, 9), b.Op("Floor", {numbers}), numbers), 1));
  Value* signs = b.Constant(Tensor::FromDoubles(DType::kFloat64, {4, 1}, {1, 1, -1, -1}));
  Value* log_ratio = b.Reduce("ReduceSum", b.Mul(remainders, signs), {0}, false);
  const auto add_term = [&](Value* weight, Value* dividend, Value* divisor) {
    log_ratio = b.Add(log_ratio, b.Mul(weight, LogOf(b, b.Div(dividend, divisor))));
  };
  Value* after_mode = b.Add(b.Sub(count, mode), 1);
  Value* after_k = b.Add(b.Sub(count, k), 1);
  add_term(b.Add(mode, 0.5), b.Add(mode, 1), b.Mul(odds, after_mode));
  add_term(b.Add(count, 1), after_mode, after_k);
  add_term(b.Add(k, 0.5), b.Mul(odds, after_k), b.Add(k, 1));

  Value* area = b.Mul(b.Add(b.Div(5.1, width), 2.83), deviation);
  Value* is_under = AtMost(b, LogOf(b, b.Div(b.Mul(v, area), hat.slope)), log_ratio);
  Value* is_possible = b.And(AtMost(b, 0, k), AtMost(b, k, count));
  return {k, b.Or(hat.IsInBox(b, v, b.Sub(0.92, b.Div(4.2, width))), b.And(is_possible, is_under))};
}

}  // namespace tf2onnx
