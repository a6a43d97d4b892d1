#include "handlers/onnx/arguments.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

Tensor ListedTensor(const NodeContext& node) {
  using Strings = std::vector<std::string>;
  if (node.has_attr("value_int"))
    return Tensor::FromInts(DType::kInt64, {}, {node.attr<int64_t>("value_int")});
  if (node.has_attr("value_float"))
    return Tensor::FromDoubles(DType::kFloat32, {}, {node.attr<float>("value_float")});
  if (node.has_attr("value_string"))
    return Tensor::FromStrings({}, {node.attr<std::string>("value_string")});
  if (node.has_attr("value_strings")) {
    const auto& items = node.attr<Strings>("value_strings");
    return Tensor::FromStrings({std::ssize(items)}, items);
  }
  if (node.has_attr("value_floats")) {
    const auto& items = node.attr<std::vector<float>>("value_floats");
    return Tensor::FromDoubles(DType::kFloat32, {std::ssize(items)}, {items.begin(), items.end()});
  }
  const Ints& items = node.attr<Ints>("value_ints");
  return Tensor::FromInts(DType::kInt64, {std::ssize(items)}, items);
}

Value* Constant(NodeContext& node) { return node.builder().Constant(ListedTensor(node)); }

Value* ConstantOfShape(NodeContext& node) {
  Builder& b = node.builder();
  Value* value = node.has_attr("value") ? b.Constant(node.attr<Tensor>("value"))
                                        : b.Scalar(DType::kFloat32, 0);
  LengthOf(node.input(0));
  return b.Expand(b.Reshape(value, Ints{}), node.input(0));
}

// 16-bit floats are counted in float32, or in float64 if stash_type asks for that.
Value* Range(NodeContext& node) {
  Builder& b = node.builder();
  const DType dtype = node.input(0)->dtype();
  DType working = dtype;
  if (IsFloat(dtype) && SizeOf(dtype) == 2) {
    working = ElementTypeOf(node.attr<int64_t>("stash_type"));
    if (!IsFloat(working) || SizeOf(working) == 2)
      FailUnsupported("a stash_type of ", NameOf(working), " is not supported");
  }
  Values inputs;
  for (const int64_t i : {0, 1, 2}) inputs.push_back(b.Cast(node.scalar_input(i), working));
  return b.Cast(b.Op("Range", inputs), dtype);
}

// For each place of the matrices in x, its column minus its row.
Value* Diagonals(Builder& b, Value* x) {
  return b.Sub(b.Iota(SizeAlong(b, x, -1)), b.Unsqueeze(b.Iota(SizeAlong(b, x, -2)), {1}));
}

Value* EyeLike(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (x->rank() != 2) FailInvalid("it needs a matrix");
  const DType dtype =
      node.has_attr("dtype") ? ElementTypeOf(node.attr<int64_t>("dtype")) : x->dtype();
  if (dtype == DType::kString) FailInvalid("it can't give strings");
  return b.Cast(b.Equal(Diagonals(b, x), node.attr<int64_t>("k")), dtype);
}

Value* Trilu(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (x->dtype() == DType::kString) FailUnsupported("strings are not supported");
  const Operand k = node.optional_input(1) != nullptr ? Operand(node.scalar_input(1)) : Operand(0);
  Value* is_kept =
      b.Binary(node.flag("upper") ? "GreaterOrEqual" : "LessOrEqual", Diagonals(b, x), k);
  return b.Refine(b.Where(is_kept, x, 0), x->dims());
}

Value* OneHot(NodeContext& node) {
  Builder& b = node.builder();
  Value* depth = b.Int64(node.scalar_input(1));
  Value* indices = b.Int64(node.input(0));
  if (SourceOpset(node) >= 11) indices = Wrapped(b, indices, depth);
  const int64_t rank = indices->rank() + 1;
  const int64_t axis = NormalizeAxis(node.attr<int64_t>("axis"), rank);
  if (LengthOf(node.input(2)) != 2) FailInvalid("it needs two values");
  const auto value = [&](int64_t i) { return b.Gather(node.input(2), b.Scalar(DType::kInt64, i)); };
  return b.Where(b.Equal(b.Unsqueeze(indices, {axis}), Along(b, b.Iota(depth), axis, rank)),
                 value(1), value(0));
}

}  // namespace

void RegisterOnnxSources(Registry& registry) {
  registry.Add("Constant", Constant);
  registry.Limit("Constant", "not sparse");
  registry.Add("ConstantOfShape", ConstantOfShape);
  registry.Add("Range", Range);
  registry.Limit("Range", "no stash_type of 16 bits");
  registry.Add("EyeLike", EyeLike);
  registry.Add("Trilu", Trilu);
  registry.Add("OneHot", OneHot);
}

}  // namespace tf2onnx
