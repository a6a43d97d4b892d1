// Random tensors. They have TensorFlow's distribution, but not its values.
#include "handlers/registry.h"

namespace tf2onnx {
namespace {

Value* Noise(NodeContext& node, const std::string& distribution) {
  Builder& b = node.builder();
  if (node.op().starts_with("Stateless")) {
    node.Warn(
        "ONNX has no stateless random ops, so the seed is ignored and each run gives new values");
  }
  // ONNX Runtime draws only these two types.
  const DType dtype = node.output_dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  Value* like = b.Expand(b.Scalar(dtype, 0), node.input_of_rank(0, 1));
  const std::optional<Ints> shape = StaticSizes(like->type.shape);
  Value* noise = shape && !shape->empty()
                     ? b.Op(distribution, {}, {{"dtype", dtype}, {"shape", *shape}})
                     : b.Op(distribution + "Like", {like});
  if (distribution == "RandomUniform" && dtype != node.output_dtype()) {
    // Rounding to the narrower type must not reach 1.
    const int steps = node.output_dtype() == DType::kFloat16 ? 1024 : 128;
    noise = b.Div(b.Op("Floor", {b.Mul(noise, steps)}), steps);
  }
  return b.Cast(noise, node.output_dtype());
}

// The key, counter and algorithm only feed the stateless ops, which ignore them.
Values GeneratorSettings(NodeContext& node) {
  Values settings;
  for (int64_t i = 0; i < node.output_count(); ++i) {
    const bool is_algorithm = node.output_dtype(i) == DType::kInt32;
    const Tensor zero = Tensor::FromInts(node.output_dtype(i), {}, {0});
    settings.push_back(node.builder().Constant(is_algorithm ? zero : Tensor::Splat(zero, {i + 1})));
  }
  return settings;
}

}  // namespace

void RegisterRandom(Registry& registry) {
  registry.Add({"RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2"},
               [](NodeContext& node) { return Noise(node, "RandomUniform"); });
  registry.Add({"RandomStandardNormal", "StatelessRandomNormal", "StatelessRandomNormalV2"},
               [](NodeContext& node) { return Noise(node, "RandomNormal"); });
  registry.Add(
      {"StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg", "StatelessRandomGetAlg"},
      GeneratorSettings);
}

}  // namespace tf2onnx
