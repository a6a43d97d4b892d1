#include "handlers/onnx/fused/heads.h"

#include <cmath>

#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// The heads that share one of `right` become more rows of one product, so `right` is not repeated.
Value* ProductByHeads(Builder& b, Value* left, Value* right) {
  if (left->dim(1).SameAs(right->dim(1))) return b.Op("MatMul", {left, right});
  const int64_t sharing = left->dim(1).value() / right->dim(1).value();
  Value* shape = b.Concat({b.Sizes(left, {0}), b.Sizes(right, {1}),
                           b.Mul(b.Sizes(left, {2}), sharing), b.Sizes(left, {3})});
  Value* product = b.Op("MatMul", {b.Reshape(left, shape), right});
  return b.Reshape(product, b.Concat({b.Sizes(left, {0, 1, 2}), b.Sizes(right, {3})}));
}

}  // namespace

int64_t HeadCount(const NodeContext& node, std::string_view attribute) {
  const int64_t count = node.attr<int64_t>(attribute);
  if (count < 1 || count > INT32_MAX) FailInvalid("its ", attribute, " is ", count);
  return count;
}

int64_t FixedWidth(const Value* x) {
  if (x->rank() == 0) FailInvalid("an input is a scalar");
  if (!x->dim(-1).is_static())
    Fail(ErrorKind::kNotStatic, "the last size of ", ToString(x->type), " must be known");
  if (x->dim(-1).Is(0)) FailInvalid("an input is ", ToString(x->type));
  return x->dim(-1).value();
}

Value* WithHeadAxis(Builder& b, Value* x, int64_t heads) {
  if (x->rank() != 3 || FixedWidth(x) % heads != 0)
    FailInvalid(ToString(x->type), " can't be split into ", heads, " heads");
  return b.Reshape(x, b.Concat({b.Sizes(x, {0, 1}), b.Vector({heads, FixedWidth(x) / heads})}));
}

Value* SplitIntoHeads(Builder& b, Value* x, int64_t heads) {
  return b.Transpose(WithHeadAxis(b, x, heads), {0, 2, 1, 3});
}

Value* AttentionScores(const NodeContext& node, Value* queries, Value* keys) {
  Builder& b = node.builder();
  double scale = node.attr_or("scale", 0.0F);
  if (scale == 0) scale = 1 / std::sqrt(static_cast<double>(FixedWidth(queries)));
  return ProductByHeads(b, b.Mul(queries, scale), b.Transpose(keys, {0, 1, 3, 2}));
}

Value* WeightedValues(Builder& b, Value* weights, Value* values) {
  Value* y = b.Transpose(ProductByHeads(b, weights, values), {0, 2, 1, 3});
  return b.Reshape(y, b.Concat({b.Sizes(y, {0, 1}), b.Mul(b.Sizes(y, {2}), b.Sizes(y, {3}))}));
}

Value* HidingBias(Builder& b, Value* attended, Value* otherwise) {
  return b.Where(attended, otherwise, -LargestFinite(otherwise->dtype()));
}

Value* RotatedHeads(Builder& b, Value* x, Value* places, Value* cosines, Value* sines,
                    bool interleaved) {
  if (cosines->rank() != 2 || sines->rank() != 2 || FixedWidth(cosines) != FixedWidth(sines) ||
      FixedWidth(cosines) > FixedWidth(x) / 2)
    FailInvalid("its tables of cosines and sines don't fit heads of ", FixedWidth(x));
  const int64_t pairs = FixedWidth(cosines);
  Value* cosine = b.Gather(cosines, places);
  Value* sine = b.Gather(sines, places);
  const auto part = [&](int64_t index) {
    if (!interleaved) return b.Slice(x, 3, index * pairs, (index + 1) * pairs);
    return b.Slice(x, b.Vector({index}), b.Vector({2 * pairs}), {3}, b.Vector({2}));
  };
  Value* first = part(0);
  Value* second = part(1);
  Values parts = {b.Sub(b.Mul(first, cosine), b.Mul(second, sine)),
                  b.Add(b.Mul(second, cosine), b.Mul(first, sine))};
  if (interleaved) {
    Value* columns =
        b.Concat({b.Reshape(parts[0], Ints{-1, 1}), b.Reshape(parts[1], Ints{-1, 1})}, 1);
    parts = {b.Reshape(columns, b.Concat({b.Sizes(x, {0, 1, 2}), b.Vector({2 * pairs})}))};
  }
  if (2 * pairs < FixedWidth(x)) parts.push_back(b.Slice(x, 3, 2 * pairs, FixedWidth(x)));
  return b.Refine(b.Concat(parts, 3), x->dims());
}

}  // namespace tf2onnx
