// Distributions whose parameters are tensors, with other values in each run.
#include <numbers>

#include "handlers/registry.h"
#include "handlers/tensorflow/random/random.h"
#include "handlers/tensorflow/random/rejection_sampling.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// Uniform numbers for all attempts. They are drawn before the Loop, as a random op inside it might
// need a fixed seed.
class NoisePool {
 public:
  // No sampler needs more than 1.34 attempts on average, so this is 19 deviations above the need.
  NoisePool(NodeContext& node, Value* samples, int64_t per_attempt) : per_attempt_(per_attempt) {
    Builder& b = node.builder();
    size_ = b.Add(b.Add(samples, b.Div(samples, 2)), 256);
    noise_ = UniformNoise(node, b.Concat({b.Vector({per_attempt}), size_}), DType::kFloat64);
  }

  // Vectors with a number for each element of `like`.
  Values Take(Builder& b, Value* earlier_attempts, Value* like) const {
    Value* places = b.Binary("Mod", b.Add(RowNumbers(b, like), earlier_attempts), size_);
    Value* taken = b.Gather(noise_, places, 1);
    Values rows(per_attempt_);
    for (int64_t i = 0; i < per_attempt_; ++i) {
      rows[i] = b.Gather(taken, b.Scalar(DType::kInt64, i));
    }
    return rows;
  }

 private:
  int64_t per_attempt_;
  Value* size_;
  Value* noise_;
};

// The result has the axes of the first input, and then those of the parameter.
Value* SampleShape(NodeContext& node) {
  Builder& b = node.builder();
  return b.Concat({b.Int64(node.input_of_rank(0, 1)), b.ShapeOf(node.input(1))});
}

Value* RandomGamma(NodeContext& node) {
  Builder& b = node.builder();
  Value* shape = SampleShape(node);
  Value* alphas = ForEachSample(b, node.input(1), shape);
  const NoisePool pool(node, RowCount(b, alphas), 4);
  const auto attempt = [&](NodeContext& inner, const SamplingRound& round) {
    Builder& in = inner.builder();
    const Values noise = pool.Take(in, round.earlier_attempts, round.state[0]);
    // The Box-Muller transform.
    Value* radius = in.Op("Sqrt", {in.Mul(in.Op("Log", {in.Sub(1, noise[0])}), -2)});
    Value* normal = in.Mul(radius, in.Op("Sin", {in.Mul(noise[1], 2 * std::numbers::pi)}));
    Attempt made = GammaAttempt(in, round.state[0], normal, noise[2], noise[3]);
    made.state = round.state;
    return made;
  };
  return b.Reshape(b.Cast(SampleUntilAccepted(node, {alphas}, attempt), node.output_dtype()),
                   shape);
}

// Counts how many values of the distribution function lie below the uniform number.
Value* PoissonByInversion(Builder& b, Value* rates, Value* uniform) {
  constexpr int64_t kLargestCount = 60;
  const LoopBody step = [&](Builder& in, Value* k, const Values& carried) {
    Value* rest = in.Sub(carried[2], carried[1]);
    Value* passes = in.Cast(in.Less(0, rest), DType::kFloat64);
    Value* chance = in.Mul(carried[1], in.Div(rates, in.Cast(in.Add(k, 1), DType::kFloat64)));
    return LoopStep{{in.Add(carried[0], passes), chance, rest},
                    {},
                    in.Less(0, in.Reduce("ReduceSum", passes, {0}, false))};
  };
  const Values start = {b.Mul(uniform, 0), b.Op("Exp", {b.Op("Neg", {rates})}), uniform};
  return BuildLoop(b, {.trip_count = b.Vector({kLargestCount}), .carried = start}, step)[0];
}

Value* RandomPoisson(NodeContext& node) {
  Builder& b = node.builder();
  Value* shape = SampleShape(node);
  Value* rates = ForEachSample(b, node.input(1), shape);
  const NoisePool pool(node, RowCount(b, rates), 2);
  const auto attempt = [&](NodeContext& inner, const SamplingRound& round) {
    Builder& in = inner.builder();
    const Values noise = pool.Take(in, round.earlier_attempts, round.state[0]);
    const Attempt made = PoissonAttempt(inner, round.state[0], noise[0], noise[1]);
    return Attempt{made.samples,
                   in.Or(made.accepted, in.Less(round.state[0], kLowestTransformedMean)),
                   round.state};
  };
  // The small rates have no other use for the numbers of their first attempt.
  Value* is_small = b.Less(rates, kLowestTransformedMean);
  Value* small = PoissonByInversion(b, b.Where(b.And(is_small, b.Less(0, rates)), rates, 0),
                                    pool.Take(b, b.Scalar(DType::kInt64, 0), rates)[0]);
  Value* samples = b.Where(is_small, small, SampleUntilAccepted(node, {rates}, attempt));
  return b.Reshape(b.Cast(samples, node.output_dtype()), shape);
}

// Inverts the distribution function, for bounds whose middle is not above 0.
Value* NormalBetween(NodeContext& node, Value* low, Value* high, Value* uniform) {
  constexpr double kFarthest = -35;
  Builder& b = node.builder();
  const auto below = [&](Value* x) {
    return b.Mul(PreciseErfc(b, b.Div(x, -std::numbers::sqrt2)), 0.5);
  };
  Value* top = below(high);
  Value* share = b.Sub(top, b.Mul(uniform, b.Sub(top, below(low))));
  Value* near = node.LowerAs(Dialect::kTensorFlow, "Ndtri", {share})[0];
  // Beyond that the shares vanish. There the share that lies more than d below the upper bound is
  // exp(-d (hazard + d / 2)), to 6 digits.
  Value* hazard = b.Op("Neg", {b.Add(high, b.Op("Reciprocal", {high}))});
  Value* span = b.Sub(high, low);
  Value* inside = ExpMinusOne(b, b.Mul(span, b.Sub(b.Mul(span, -0.5), hazard)));
  Value* twice = b.Mul(LogOfOnePlus(b, b.Mul(uniform, inside)), -2);
  Value* depth = b.Div(twice, b.Add(hazard, b.Op("Sqrt", {b.Add(b.Mul(hazard, hazard), twice)})));
  return b.Where(b.Less(high, kFarthest), b.Sub(high, depth), near);
}

// Each parameter has one element, or one for each row of the result.
Value* ParameterizedTruncatedNormal(NodeContext& node) {
  Builder& b = node.builder();
  Value* shape = b.Int64(node.input_of_rank(0, 1));
  Value* uniform = UniformNoise(node, shape, DType::kFloat64);
  if (uniform->rank() == 0) FailInvalid("its shape must not be empty");
  const auto parameter = [&](int64_t input) {
    return Along(b, AsVector(b, b.Cast(node.input(input), DType::kFloat64)), 0, uniform->rank());
  };
  Value* mean = parameter(1);
  Value* deviation = parameter(2);
  Value* least = parameter(3);
  Value* most = parameter(4);
  Value* is_mirrored = b.Less(b.Sub(mean, least), b.Sub(most, mean));
  Value* scale = NegatedWhere(b, is_mirrored, deviation);
  Value* low = b.Div(b.Sub(b.Where(is_mirrored, most, least), mean), scale);
  Value* high = b.Div(b.Sub(b.Where(is_mirrored, least, most), mean), scale);
  Value* samples = b.Add(b.Mul(NormalBetween(node, low, high, uniform), scale), mean);
  return b.Refine(b.Cast(b.Min(b.Max(samples, least), most), node.output_dtype()),
                  uniform->type.shape);
}

}  // namespace

void RegisterDistributions(Registry& registry) {
  registry.Add("RandomGamma", RandomGamma);
  registry.Add({"RandomPoisson", "RandomPoissonV2"}, RandomPoisson);
  registry.Add("ParameterizedTruncatedNormal", ParameterizedTruncatedNormal);
  registry.Limit(
      {"RandomGamma", "RandomPoisson", "RandomPoissonV2", "ParameterizedTruncatedNormal"},
      kOnlyTheDistribution);
}

}  // namespace tf2onnx
