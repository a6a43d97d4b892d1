// Random tensors that differ in each run. They have TensorFlow's distribution, but not its values.
#include "handlers/tensorflow/random/random.h"

#include <cmath>

#include "handlers/registry.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

Value* Noise(NodeContext& node, const std::string& distribution, Value* shape, DType dtype) {
  Builder& b = node.builder();
  Value* like = b.Expand(b.Scalar(dtype, 0), shape);
  const std::optional<Ints> sizes = StaticSizes(like->type.shape);
  return sizes && !sizes->empty() ? b.Op(distribution, {}, {{"dtype", dtype}, {"shape", *sizes}})
                                  : b.Op(distribution + "Like", {like});
}

// ONNX Runtime draws only float32 and float64.
Value* NoiseOfGivenShape(NodeContext& node, const std::string& distribution) {
  const DType dtype = node.output_dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  return Noise(node, distribution, node.input_of_rank(0, 1), dtype);
}

Value* Uniform(NodeContext& node) {
  Builder& b = node.builder();
  Value* noise = NoiseOfGivenShape(node, "RandomUniform");
  if (noise->dtype() == node.output_dtype()) return noise;
  // Rounding to the narrower type must not reach 1.
  const int steps = node.output_dtype() == DType::kFloat16 ? 1024 : 128;
  return b.Cast(b.Div(b.Op("Floor", {b.Mul(noise, steps)}), steps), node.output_dtype());
}

Value* Normal(NodeContext& node) {
  return node.builder().Cast(NoiseOfGivenShape(node, "RandomNormal"), node.output_dtype());
}

// Draws `mass` uniformly, and finds the x for which that much of the normal distribution lies
// between -x and x. For x up to 2, x / mass is a polynomial in log(1 - mass^2); this least-squares
// fit is good to 3e-8.
Value* TruncatedNormal(NodeContext& node) {
  Builder& b = node.builder();
  const double most = std::erf(std::sqrt(2.0));
  Value* mass = b.Sub(b.Mul(NoiseOfGivenShape(node, "RandomUniform"), 2 * most), most);
  Value* logarithm = b.Op("Log", {b.Sub(1, b.Mul(mass, mass))});
  Value* ratio = b.Scalar(mass->dtype(), 5.982507147e-07);
  for (const double coefficient : {-1.475363979e-06, -7.509408093e-05, -1.911056282e-04,
                                   3.296596035e-03, 1.633166699e-02, -0.3281170332, 1.253314135}) {
    ratio = b.Add(b.Mul(ratio, logarithm), coefficient);
  }
  return b.Cast(b.Clip(b.Mul(ratio, mass), -2, 2), node.output_dtype());
}

Value* UniformInt(NodeContext& node) {
  Builder& b = node.builder();
  Value* shape = b.Int64(node.input_of_rank(0, 1));
  Value* low = b.Int64(node.input_of_rank(1, 0));
  Value* count = b.Sub(b.Int64(node.input_of_rank(2, 0)), low);
  constexpr double kWord = 0x1p32;
  const std::optional<double> known = ConstantScalar(count);
  Value* offset = nullptr;
  if (SizeOf(node.output_dtype()) <= 4 || (known > 0 && known <= kWord)) {
    offset = b.Mul(UniformNoise(node, shape, DType::kFloat64), b.Cast(count, DType::kFloat64));
  } else {
    // One float64 has too few random bits.
    Value* noise = UniformNoise(node, b.Concat({b.Vector({2}), shape}), DType::kFloat64);
    Value* words = b.Cast(b.Mul(noise, kWord), DType::kUInt64);
    const auto word = [&](int i) { return b.Gather(words, b.Scalar(DType::kInt64, i)); };
    offset = b.Binary("Mod", b.Add(b.Mul(word(0), kWord), word(1)), b.Cast(count, DType::kUInt64));
  }
  return b.Cast(b.Add(b.Int64(offset), low), node.output_dtype());
}

Value* Multinomial(NodeContext& node) {
  Builder& b = node.builder();
  Value* logits = node.input_of_rank(0, 2);
  Value* count = b.Unsqueeze(b.Int64(node.input_of_rank(1, 0)), {0});
  if (logits->dtype() != DType::kFloat64) logits = b.Cast(logits, DType::kFloat32);
  const std::optional<Ints> samples = ConstantInts(count);
  constexpr int kFirstOpsetWithoutKernel = 22;
  if (!samples || samples->at(0) <= 0 || node.opset() >= kFirstOpsetWithoutKernel ||
      logits->dtype() == DType::kFloat64) {
    Value* noise = UniformNoise(node, b.Concat({b.Sizes(logits, {0}), count}), DType::kFloat64);
    return b.Cast(DrawClasses(b, logits, noise), node.output_dtype());
  }
  Value* classes = b.Op("Multinomial", {logits},
                        {{"dtype", node.output_dtype()}, {"sample_size", samples->at(0)}});
  return b.Refine(classes, Dims{logits->dim(0), samples->at(0)});
}

// The keys are float64, so that ties, which keep their order, are too rare to matter.
Value* Shuffle(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (x->rank() == 0 || x->dim(0).Is(0)) return x;
  Value* length = b.Sizes(x, {0});
  Value* keys = UniformNoise(node, length, DType::kFloat64);
  Value* order = b.MultiOp("TopK", {keys, length}, {{"axis", 0}}, 2)[1];
  order->type.shape = Dims{x->dim(0)};
  return b.Gather(x, order);
}

template <typename Function>
void AddRandom(Registry& registry, const OpNames& ops, Function function) {
  registry.Add(ops, function);
  registry.Limit(ops, kOnlyTheDistribution);
}

}  // namespace

Value* UniformNoise(NodeContext& node, Value* shape, DType dtype) {
  return Noise(node, "RandomUniform", shape, dtype);
}

// Samples by the cumulative distribution: counts the classes whose running total is at most the
// noise.
Value* DrawClasses(Builder& b, Value* logits, Value* noise) {
  logits = b.Cast(logits, DType::kFloat64);
  // A class whose logit is not finite is never drawn.
  logits = b.Where(b.Less(b.Op("Abs", {logits}), INFINITY), logits, -INFINITY);
  Value* weights = b.Op("Exp", {b.Sub(logits, b.Reduce("ReduceMax", logits, {1}, true))});
  Value* totals = b.Op("CumSum", {weights, b.Scalar(DType::kInt64, 1)});
  Value* drawn = b.Mul(noise, b.Reduce("ReduceMax", totals, {1}, true));
  Value* passed = b.Not(b.Less(b.Unsqueeze(drawn, {2}), b.Unsqueeze(totals, {1})));
  return b.Reduce("ReduceSum", b.Cast(passed, DType::kInt32), {2}, false);
}

void RegisterRandom(Registry& registry) {
  AddRandom(registry, "RandomUniform", Uniform);
  AddRandom(registry, "RandomStandardNormal", Normal);
  AddRandom(registry, "TruncatedNormal", TruncatedNormal);
  AddRandom(registry, "RandomUniformInt", UniformInt);
  AddRandom(registry, "Multinomial", Multinomial);
  AddRandom(registry, "RandomShuffle", Shuffle);
}

}  // namespace tf2onnx
