#include "optimizer/fusion/group_norms.h"

#include "ir/axes.h"
#include "ir/match.h"
#include "optimizer/algebra/per_channel.h"

namespace tf2onnx {
namespace {

constexpr const char* kGroupNorm = "GroupNormalization";

// The batch is left out, as it follows from the others and is often written as -1.
bool HaveSameSizes(const Dims& a, const Dims& b) {
  return !a.empty() && !b.empty() &&
         SameDims(Dims(a.begin() + 1, a.end()), Dims(b.begin() + 1, b.end()));
}

// Whether the node is a Reshape that splits this axis into two of fixed sizes, and keeps the
// others.
bool SplitsAxis(const Node* reshape, int64_t axis) {
  if (reshape == nullptr || !reshape->input(0)->has_rank() || !reshape->output()->has_rank())
    return false;
  Dims dims = reshape->output()->dims();
  if (axis + 1 >= std::ssize(dims) || !dims[axis].is_static() || !dims[axis + 1].is_static())
    return false;
  dims[axis] = dims[axis] * dims[axis + 1];
  dims.erase(dims.begin() + axis + 1);
  return HaveSameSizes(dims, reshape->input(0)->dims());
}

Value* ReshapedAs(Builder& b, Value* x, const Node* reshape) {
  if (reshape == nullptr) return x;
  return b.Raw("Reshape", {x, reshape->input(1)}, reshape->attributes, {reshape->output()->type})
      ->output();
}

Value* Filled(Builder& b, int64_t count, double number) {
  return b.Constant(Tensor::Splat(Tensor::FromDoubles(DType::kFloat32, {}, {number}), {count}));
}

// A GroupNormalization, with the nodes that AsGroupNormalization() has put below it.
struct PlacedNorm {
  const Node* norm;
  const Node* reshape;
  // Puts the channels back, at `axis`.
  Ints perm;
  int64_t axis;
};

std::optional<PlacedNorm> MatchPlacedNorm(const Value* value) {
  const Node* reshape = MadeOnlyForOneUserBy(value, "Reshape");
  if (reshape != nullptr) value = reshape->input(0);
  const Node* transpose = MadeOnlyForOneUserBy(value, "Transpose");
  const Node* norm = MadeOnlyForOneUserBy(transpose ? transpose->input(0) : value, kGroupNorm);
  if (norm == nullptr) return std::nullopt;
  const Ints perm = transpose ? transpose->attributes.Get<Ints>("perm") : Iota(0, value->rank());
  const int64_t axis = Inverse(perm)[1];
  if (reshape != nullptr && !SplitsAxis(reshape, axis)) return std::nullopt;
  return PlacedNorm{norm, reshape, perm, axis};
}

// The constant operand of a node below the norm, as one number for each channel. Otherwise null.
Value* ForEachChannel(Builder& b, Value* constant, const Value* x, const PlacedNorm& placed) {
  if (placed.reshape == nullptr) return AsPerChannel(b, constant, x, placed.axis);
  if (constant->rank() > x->rank()) return nullptr;
  Ints wanted(x->rank(), 1);
  for (const int64_t axis : {placed.axis, placed.axis + 1}) wanted[axis] = x->dim(axis).value();
  for (int64_t axis = -constant->rank(); axis < 0; ++axis) {
    if (!constant->dim(axis).Is(1) && !constant->dim(axis).Is(wanted.end()[axis])) return nullptr;
  }
  return b.Reshape(b.Expand(constant, b.Vector(wanted)), Ints{-1});
}

}  // namespace

Value* AsGroupNormalization(Builder& b, Value* x, const Ints& axes, double epsilon,
                            WhyNot& why_not) {
  if (x->rank() != std::ssize(axes) + 2 || axes[0] == 0) return nullptr;
  int64_t axis = 1;
  while (Contains(axes, axis)) ++axis;
  const Dim groups = x->dim(axis);
  const Node* reshape = MadeBy(x, "Reshape");
  if (x->rank() < 4 || !SplitsAxis(reshape, axis)) reshape = nullptr;
  const Dims normalized = Pick(x->dims(), axes);
  if (axis == 1 && reshape == nullptr && StaticSizes(normalized)) return nullptr;
  if (!groups.is_static()) return why_not("the number of channels is not fixed");
  if (groups.Is(0) || ElementCount(normalized).Is(0)) return why_not("an axis is empty");
  if (x->dtype() != DType::kFloat32) return why_not("the group norm is not float32");

  Value* image = reshape != nullptr ? reshape->input(0) : x;
  const int64_t channels = image->dim(axis).value();
  Ints perm = Iota(0, image->rank());
  std::erase(perm, axis);
  perm.insert(perm.begin() + 1, axis);
  image = b.Transpose(image, perm);
  const Attributes attributes = {{"epsilon", static_cast<float>(epsilon)},
                                 {"num_groups", groups.value()}};
  Value* y = b.Raw(kGroupNorm, {image, Filled(b, channels, 1), Filled(b, channels, 0)}, attributes,
                   {image->type})
                 ->output();
  return ReshapedAs(b, b.Transpose(y, Inverse(perm)), reshape);
}

Value* IntoGroupNormalization(Builder& b, const Node& node, WhyNot& why_not) {
  if (node.op == "Reshape") {
    const std::optional<PlacedNorm> placed = MatchPlacedNorm(node.input(0));
    Value* joined = placed && placed->reshape ? placed->reshape->input(0) : nullptr;
    const bool joins =
        joined && node.output()->has_rank() && HaveSameSizes(joined->dims(), node.output()->dims());
    return joins ? joined : nullptr;
  }
  const auto operands =
      IsOneOf(node.op, {"Add", "Mul"}) ? MatchConstantOperand(node) : std::nullopt;
  const std::optional<PlacedNorm> placed =
      operands ? MatchPlacedNorm(operands->variable) : std::nullopt;
  if (!operands || !placed) return nullptr;
  Value* vector = ForEachChannel(b, operands->constant, operands->variable, *placed);
  if (vector == nullptr || vector->constant() == nullptr)
    return why_not("the constant is not one number for each channel");
  const Node& norm = *placed->norm;
  Values inputs = norm.inputs();
  if (node.op == "Mul") inputs[1] = b.Mul(vector, inputs[1]);
  inputs[2] = b.Binary(node.op, vector, inputs[2]);
  Value* y = b.Raw(kGroupNorm, inputs, norm.attributes, {norm.output()->type})->output();
  return ReshapedAs(b, b.Transpose(y, placed->perm), placed->reshape);
}

Value* SpellGroupNormalization(Builder& b, const Node& norm, const Target& target) {
  Value* x = norm.input(0);
  const auto groups = norm.attributes.Get<int64_t>("num_groups");
  const auto for_each_channel = [&](const Values& inputs) {
    const Attributes attributes = {{"epsilon", norm.attributes.Get<float>("epsilon")}};
    return b.Raw("InstanceNormalization", inputs, attributes, {inputs[0]->type})->output();
  };
  if (x->dim(1).Is(groups)) return for_each_channel(norm.inputs());
  if (target.opset >= 21) {
    Attributes attributes = norm.attributes;
    if (target.Has(Quirk::kInexactGroupNorm)) attributes.Set("stash_type", DType::kFloat64);
    return b.Raw(kGroupNorm, norm.inputs(), attributes, {x->type})->output();
  }
  const Dim size =
      ElementCount(Dims(x->dims().begin() + 1, x->dims().end())).DividedExactlyBy(groups);
  Value* rows = b.Op("Reshape", {x, b.Vector({0, groups, size.is_static() ? size.value() : -1})});
  Value* y = for_each_channel({rows, Filled(b, groups, 1), Filled(b, groups, 0)});
  y = b.Refine(b.Reshape(y, b.ShapeOf(x)), x->type.shape);
  const Ints pixels = Iota(1, x->rank() - 1);
  return b.Add(b.Mul(y, b.Unsqueeze(norm.input(1), pixels)), b.Unsqueeze(norm.input(2), pixels));
}

}  // namespace tf2onnx
