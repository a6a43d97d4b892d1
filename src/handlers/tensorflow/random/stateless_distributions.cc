// Distributions whose parameters are tensors, with the values of TensorFlow's CPU kernels. There
// each sample has its own section of the stream. A block gives two numbers, used from the back.
#include "handlers/registry.h"
#include "handlers/tensorflow/random/philox.h"
#include "handlers/tensorflow/random/rejection_sampling.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

constexpr int64_t kBlocksPerSection = 256;

struct NumberPair {
  NumberPair(Builder& b, Value* numbers) {
    Value* pairs = b.Reshape(numbers, Ints{-1, 2});
    first = ColumnOf(b, pairs, 1);
    second = ColumnOf(b, pairs, 0);
  }

  Value* first;
  Value* second;
};

NumberPair UniformPair(Builder& b, Value* blocks) {
  return {b, UnitFloats(b, blocks, DType::kFloat64)};
}

// The sections go through all samples of one parameter before those of the next.
Value* SectionNumbers(Builder& b, Value* samples, Value* parameter) {
  Value* parameters = b.Max(b.Op("Size", {parameter}), 1);
  Value* places = RowNumbers(b, samples);
  Value* draws = b.Div(places, parameters);
  Value* per_parameter = b.Div(RowCount(b, samples), parameters);
  return b.Add(b.Mul(b.Sub(places, b.Mul(draws, parameters)), per_parameter), draws);
}

Value* InShapeOfSamples(NodeContext& node, Value* samples) {
  Builder& b = node.builder();
  return b.Reshape(b.Cast(samples, node.output_dtype()), node.input(0));
}

// Normal and uniform numbers each take a new block when they have no spare one left from the last.
// A round needs at most two blocks. NaN stands for no spare number.
Attempt StatelessGammaAttempt(NodeContext& node, const Philox& generator, const Values& state) {
  Builder& b = node.builder();
  Value* alpha = state[0];
  Value* next_block = state[1];
  Value* lacks_normal = b.Op("IsNaN", {state[2]});
  Value* lacks_uniform = b.Op("IsNaN", {state[3]});
  Value* is_exponential = b.Equal(alpha, 1);
  Value* uniform_block = b.Add(next_block, b.Int64(b.And(lacks_normal, b.Not(is_exponential))));
  Value* blocks = generator.In(node).Blocks(b.Concat({next_block, uniform_block}));
  Value* count = RowCount(b, alpha);
  const NumberPair normals(
      b, NormalPairs(b, RowsBetween(b, blocks, b.Vector({0}), count), DType::kFloat64));
  const NumberPair uniforms = UniformPair(b, RowsBetween(b, blocks, count, b.Add(count, count)));

  Value* normal = b.Where(lacks_normal, normals.first, state[2]);
  const Attempt made =
      GammaAttempt(b, alpha, normal, b.Where(lacks_uniform, uniforms.first, state[3]),
                   b.Where(lacks_uniform, uniforms.second, uniforms.first));
  // A normal number that gives no positive sample is dropped before a uniform one is drawn.
  Value* draws_uniform = b.Less(0, GammaRoot(b, alpha, normal));
  Value* spare_uniform =
      b.Where(draws_uniform, b.Where(lacks_uniform, uniforms.second, kNaN), state[3]);
  Value* exponential = b.Op("Neg", {LogOfOnePlus(b, b.Op("Neg", {uniforms.first}))});
  return {b.Where(is_exponential, exponential, made.samples),
          b.Or(is_exponential, made.accepted),
          {alpha, b.Add(uniform_block, b.Int64(b.And(draws_uniform, lacks_uniform))),
           b.Where(lacks_normal, normals.second, kNaN), spare_uniform}};
}

Value* StatelessGamma(NodeContext& node) {
  Builder& b = node.builder();
  const Philox generator = node.op().ends_with("V3") ? Philox::FromKeyInputs(node)
                                                     : Philox::FromSeed(node, node.input(1));
  Value* alpha = node.input(node.input_count() - 1);
  Value* alphas = ForEachSample(b, alpha, node.input_of_rank(0, 1));
  Value* none = b.Expand(b.Scalar(DType::kFloat64, kNaN), RowCount(b, alphas));
  const Values state = {alphas, b.Mul(SectionNumbers(b, alphas, alpha), kBlocksPerSection), none,
                        none};
  const auto attempt = [&](NodeContext& inner, const SamplingRound& round) {
    return StatelessGammaAttempt(inner, generator, round.state);
  };
  return InShapeOfSamples(node, SampleUntilAccepted(node, state, attempt));
}

// For a small mean, a sample is the number of waiting times that fit. Each round tries two more.
Attempt CountedOrTransformed(Builder& b, Value* is_counted, Value* round, Value* first_fits,
                             Value* second_fits, const Attempt& transformed) {
  Value* count = b.Cast(b.Add(b.Mul(round, 2), b.Int64(first_fits)), DType::kFloat64);
  return {
      b.Where(is_counted, count, transformed.samples),
      b.Or(b.And(is_counted, b.Not(second_fits)), b.And(b.Not(is_counted), transformed.accepted))};
}

Value* StatelessPoisson(NodeContext& node) {
  Builder& b = node.builder();
  const Philox generator = Philox::FromSeed(node, node.input(1));
  Value* rates = ForEachSample(b, node.input(2), node.input_of_rank(0, 1));
  const auto attempt = [&](NodeContext& inner, const SamplingRound& round) {
    Builder& in = inner.builder();
    Value* rate = round.state[0];
    const auto [u, v] =
        UniformPair(in, generator.In(inner).Blocks(in.Add(round.state[1], round.number)));
    Value* least = in.Op("Exp", {in.Op("Neg", {rate})});
    Value* after_one = in.Mul(round.state[2], u);
    Value* after_two = in.Mul(after_one, v);
    Attempt made = CountedOrTransformed(in, in.Less(rate, kLowestTransformedMean), round.number,
                                        in.Less(least, after_one), in.Less(least, after_two),
                                        PoissonAttempt(inner, rate, u, v));
    made.state = {rate, round.state[1], after_two};
    return made;
  };
  const Values state = {rates, b.Mul(SectionNumbers(b, rates, node.input(2)), kBlocksPerSection),
                        b.Expand(b.Scalar(DType::kFloat64, 1), RowCount(b, rates))};
  return InShapeOfSamples(node, SampleUntilAccepted(node, state, attempt));
}

// Above a chance of 1/2, it counts the failures.
Value* StatelessBinomial(NodeContext& node) {
  constexpr int64_t kBlocksPerCountedSection = 42;
  Builder& b = node.builder();
  const Philox generator = Philox::FromSeed(node, node.input(1));
  const auto each = [&](Value* x) { return ForEachSample(b, x, node.input_of_rank(0, 1)); };
  Value* given = node.input(3);
  Value* rarer = b.Where(b.Less(0.5, given), b.Sub(1, given), given);
  Value* mean = b.Mul(node.input(2), rarer);
  Value* counts = each(node.input(2));
  Value* chances = each(given);
  Value* means = each(mean);
  const auto is_counted = [](Builder& in, Value* x) {
    return in.Not(in.Binary("LessOrEqual", kLowestTransformedMean, x));
  };
  const auto attempt = [&](NodeContext& inner, const SamplingRound& round) {
    Builder& in = inner.builder();
    Value* count = round.state[0];
    Value* chance = round.state[1];
    const auto [u, v] =
        UniformPair(in, generator.In(inner).Blocks(in.Add(round.state[3], round.number)));
    Value* log_failure = LogOfOnePlus(in, in.Op("Neg", {chance}));
    const auto after = [&](Value* trials, Value* uniform) {
      return in.Add(trials, in.Op("Ceil", {in.Div(in.Op("Log", {uniform}), log_failure)}));
    };
    Value* after_one = after(round.state[4], u);
    Value* after_two = after(after_one, v);
    Value* goes_on = in.And(in.Less(0, chance), in.Binary("LessOrEqual", after_two, count));
    Attempt made = CountedOrTransformed(in, is_counted(in, round.state[2]), round.number,
                                        in.Binary("LessOrEqual", after_one, count), goes_on,
                                        BinomialAttempt(in, count, chance, u, v));
    made.state = round.state;
    made.state[4] = after_two;
    return made;
  };
  Value* section = b.Where(is_counted(b, means), kBlocksPerCountedSection, kBlocksPerSection);
  const Values state = {counts, each(rarer), means, b.Mul(SectionNumbers(b, counts, mean), section),
                        b.Expand(b.Scalar(DType::kFloat64, 0), RowCount(b, counts))};
  Value* samples = SampleUntilAccepted(node, state, attempt);
  samples = b.Where(b.Less(0.5, chances), b.Sub(counts, samples), samples);
  samples = b.Where(b.Less(chances, 1), samples, b.Where(b.Op("IsNaN", {chances}), kNaN, counts));
  Value* is_none = b.Or(b.Binary("LessOrEqual", counts, 0), b.Binary("LessOrEqual", chances, 0));
  return InShapeOfSamples(node, b.Where(is_none, 0, samples));
}

}  // namespace

void RegisterStatelessDistributions(Registry& registry) {
  registry.Add({"StatelessRandomGammaV2", "StatelessRandomGammaV3"}, StatelessGamma);
  registry.Limit("StatelessRandomGammaV3", "Philox, as on a CPU; not ThreeFry");
  registry.Add("StatelessRandomPoisson", StatelessPoisson);
  registry.Add("StatelessRandomBinomial", StatelessBinomial);
}

}  // namespace tf2onnx
