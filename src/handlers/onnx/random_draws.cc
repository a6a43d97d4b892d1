// No op gets a seed. The targets' generators are not ONNX Runtime's, and LiteRT starts a seeded one
// anew whenever a size changes, so that runs would repeat their numbers.
#include "handlers/onnx/arguments.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/opaque_ops.h"

namespace tf2onnx {
namespace {

void WarnOfSeed(const NodeContext& node) {
  if (node.has_attr("seed"))
    node.Warn(
        "the seed of a random op is ignored, so the numbers differ each time the model loads");
}

// Standard normal numbers, or uniform ones from 0 up to 1, with at least the digits of `dtype`.
Value* Drawn(const NodeContext& node, std::string_view op, Value* shape, const Shape& known,
             DType dtype) {
  Builder& b = node.builder();
  WarnOfSeed(node);
  const bool is_wide = dtype == DType::kFloat64 && node.target().runtime != Runtime::kLiteRt;
  return Opaque(b, op, {b.Cast(shape, DType::kInt32)}, {is_wide ? dtype : DType::kFloat32, known});
}

Value* FractionsLike(const NodeContext& node, Value* x) {
  return Drawn(node, "RandomFractions", node.builder().ShapeOf(x), x->type.shape, x->dtype());
}

DType DrawnType(const NodeContext& node) {
  return node.has_attr("dtype") ? ElementTypeOf(node.attr<int64_t>("dtype"))
                                : node.input(0)->dtype();
}

Value* RandomNumbers(NodeContext& node) {
  Builder& b = node.builder();
  const DType dtype = DrawnType(node);
  if (!IsFloat(dtype)) FailInvalid("it can't give ", NameOf(dtype));
  const bool is_like = node.op().ends_with("Like");
  if (!is_like) {
    const Ints& sizes = node.attr<Ints>("shape");
    if (std::ssize(sizes) > kMaxRank || ElementCount(sizes) > INT32_MAX)
      FailUnsupported("it draws too many numbers");
  }
  Value* shape = is_like ? b.ShapeOf(node.input(0)) : b.Vector(node.attr<Ints>("shape"));
  const Shape known = is_like ? node.input(0)->type.shape : ToDims(node.attr<Ints>("shape"));
  const bool is_normal = node.op().starts_with("RandomNormal");
  const double shift = node.attr<float>(is_normal ? "mean" : "low");
  const double scale = is_normal ? node.attr<float>("scale") : node.attr<float>("high") - shift;
  Value* y = b.Mul(
      Drawn(node, is_normal ? "RandomNormals" : "RandomFractions", shape, known, dtype), scale);
  return b.Cast(shift != 0 ? b.Add(y, shift) : y, dtype);
}

Value* Bernoulli(NodeContext& node) {
  Builder& b = node.builder();
  const DType dtype = DrawnType(node);
  if (!IsNumberOrBool(dtype)) FailInvalid("it can't give ", NameOf(dtype));
  Value* fractions = FractionsLike(node, node.input(0));
  return b.Cast(b.Less(fractions, b.Cast(node.input(0), fractions->dtype())), dtype);
}

Value* Multinomial(NodeContext& node) {
  Builder& b = node.builder();
  const DType dtype = DrawnType(node);
  const int64_t count = node.attr<int64_t>("sample_size");
  if (dtype != DType::kInt32 && dtype != DType::kInt64)
    FailInvalid("it can't give ", NameOf(dtype));
  if (count < 1 || count > INT32_MAX) FailInvalid("its sample_size is ", count);
  WarnOfSeed(node);
  Value* logits = InWorkingPrecision(b, b.Refine(node.input(0), Dims(2)));
  return Opaque(b, "RandomClasses", {logits, b.Scalar(DType::kInt32, count)},
                {dtype, Dims{logits->dim(0), count}});
}

Values Dropout(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const Value* is_training = node.optional_input(2);
  if (is_training == nullptr || ConstantScalar(is_training) == 0 ||
      ConstantScalar(node.optional_input(1)) == 0) {
    if (!node.Needs(1)) return {x};
    const DType mask_type = SourceOpset(node) < 10 ? x->dtype() : DType::kBool;
    return {x, b.Expand(b.Scalar(mask_type, 1), b.ShapeOf(x))};
  }
  Value* fractions = FractionsLike(node, x);
  const DType working = fractions->dtype();
  Value* ratio = node.optional_input(1) != nullptr ? b.Cast(node.scalar_input(1), working)
                                                   : b.Scalar(working, 0.5);
  ratio = b.Where(node.scalar_input(2), ratio, 0);
  Value* mask = b.Binary("LessOrEqual", ratio, fractions);
  Value* factors = b.Cast(b.Where(mask, b.Div(1, b.Sub(1, ratio)), 0), x->dtype());
  return {b.Mul(x, factors), mask};
}

}  // namespace

void RegisterOnnxRandomDraws(Registry& registry) {
  registry.Add({"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"},
               RandomNumbers);
  registry.Add("Bernoulli", Bernoulli);
  registry.Add("Multinomial", Multinomial);
  registry.Add("Dropout", Dropout);
  registry.Limit({"Bernoulli", "Dropout", "Multinomial", "RandomNormal", "RandomNormalLike",
                  "RandomUniform", "RandomUniformLike"},
                 "the seed is ignored");
}

}  // namespace tf2onnx
