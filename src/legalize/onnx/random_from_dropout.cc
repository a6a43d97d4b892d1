#include <cmath>
#include <limits>
#include <numbers>

#include "legalize/onnx/kernels.h"
#include "legalize/onnx/rules.h"

namespace tf2onnx {
namespace {

// Draws one random bit for each binary digit of the type, so their weighted sum is exact and below
// 1.
Value* Uniform(Builder& b, Value* shape, DType dtype) {
  const int digits = dtype == DType::kFloat64 ? std::numeric_limits<double>::digits
                                              : std::numeric_limits<float>::digits;
  // The first bits of a mask vary least between runs, so they get the smallest weights.
  std::vector<double> weights(digits);
  for (int i = 0; i < digits; ++i) weights[i] = std::ldexp(1, i - digits);
  Value* half = b.Scalar(DType::kFloat32, 0.5);
  Value* slots = b.Expand(half, b.Concat({shape, b.Vector({digits})}));
  Value* bits = b.MultiOp("Dropout", {slots, half, b.Scalar(DType::kBool, 1)}, {}, 2)[1];
  Value* terms =
      b.Mul(b.Cast(bits, dtype), b.Constant(Tensor::FromDoubles(dtype, {digits}, weights)));
  return b.Reduce("ReduceSum", terms, {terms->has_rank() ? terms->rank() - 1 : -1}, false);
}

// The Box-Muller transform.
Value* Normal(Builder& b, Value* shape, DType dtype) {
  Value* pairs = Uniform(b, b.Concat({b.Vector({2}), shape}), dtype);
  const auto part = [&](int i) { return b.Gather(pairs, b.Scalar(DType::kInt64, i)); };
  Value* radius = b.Op("Sqrt", {b.Mul(b.Op("Log", {b.Sub(1, part(0))}), -2)});
  return b.Mul(radius, b.Op("Sin", {b.Mul(part(1), 2 * std::numbers::pi)}));
}

}  // namespace

Value* RandomFromDropout(Builder& builder, const Node& node, const Target& target) {
  if (!KernelOf(node.op, target).empty()) return nullptr;
  Value* shape = node.op.ends_with("Like") ? builder.ShapeOf(node.input(0))
                                           : builder.Vector(node.attributes.Get<Ints>("shape"));
  return (node.op.starts_with("RandomNormal") ? Normal : Uniform)(builder, shape,
                                                                  node.output()->dtype());
}

}  // namespace tf2onnx
