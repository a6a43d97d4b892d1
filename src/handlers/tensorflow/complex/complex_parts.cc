#include "handlers/tensorflow/complex/complex_parts.h"

#include "ir/match.h"

namespace tf2onnx {
namespace {

// The Concat that JoinParts made, so that a chain of complex ops never interleaves its parts.
const Node* JoinAbove(const Value* pairs) {
  const Node* concat = MadeBy(pairs, "Concat");
  if (concat == nullptr || concat->inputs().size() != 2 ||
      concat->attributes.Get<int64_t>("axis") != ResolveAxis(-1, pairs)) {
    return nullptr;
  }
  const Value* first = concat->input(0);
  return first->has_rank() && first->dim(-1).Is(1) ? concat : nullptr;
}

}  // namespace

Parts SplitPairs(Builder& b, Value* pairs) {
  const int64_t axis = ResolveAxis(-1, pairs);
  const Node* join = JoinAbove(pairs);
  Shape shape = pairs->type.shape;
  if (shape) shape->pop_back();
  const auto part = [&](int64_t i) {
    return b.Refine(join != nullptr ? b.Squeeze(join->input(i), {axis})
                                    : b.Gather(pairs, b.Scalar(DType::kInt64, i), axis),
                    shape);
  };
  return {part(0), part(1)};
}

Value* JoinParts(Builder& b, const Parts& z) {
  const int64_t axis = ResolveAxis(-1, z.real, 1);
  return b.Concat({b.Unsqueeze(z.real, {axis}), b.Unsqueeze(z.imag, {axis})}, axis);
}

Parts FromReal(Builder& b, Value* x) {
  return {x, b.Expand(b.Scalar(x->dtype(), 0), b.ShapeOf(x))};
}

Parts Conjugate(Builder& b, const Parts& z) { return {z.real, b.Op("Neg", {z.imag})}; }

Parts Multiply(Builder& b, const Parts& x, const Parts& y) {
  return Bilinear(b, x, y, [&](Value* left, Value* right) { return b.Mul(left, right); });
}

Value* IsZero(Builder& b, const Parts& z) { return b.And(b.Equal(z.real, 0), b.Equal(z.imag, 0)); }

Values RunRealHandler(NodeContext& node, std::string_view op, const Values& inputs) {
  Attributes attributes;
  for (const auto& [name, value] : node.source().attributes) {
    const DType* dtype = std::get_if<DType>(&value);
    attributes.Set(name, dtype != nullptr ? Attribute(StorageType(*dtype)) : value);
  }
  std::vector<DType> dtypes(node.output_count());
  for (int64_t i = 0; i < node.output_count(); ++i) dtypes[i] = StorageType(node.output_dtype(i));
  return node.LowerAs(Dialect::kTensorFlow, op, inputs, attributes, dtypes);
}

}  // namespace tf2onnx
