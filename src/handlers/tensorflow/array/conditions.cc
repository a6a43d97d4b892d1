#include "handlers/registry.h"

namespace tf2onnx {
namespace {

Value* IsNonZero(Builder& b, Value* x) {
  if (x->dtype() != DType::kString) return b.Cast(x, DType::kBool);
  const Attributes empty_is_zero = {{"keys_strings", std::vector<std::string>{""}},
                                    {"values_int64s", Ints{0}},
                                    {"default_int64", 1}};
  return b.Cast(b.Op("LabelEncoder", {x}, empty_is_zero), DType::kBool);
}

// Converts the condition of an If or While. A tensor that is not a scalar is true if it has
// elements.
Value* ToBool(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (x->has_rank() && x->rank() == 0) return IsNonZero(b, x);
  Value* has_elements = b.Less(0, b.Op("Size", {x}));
  if (x->has_rank()) return has_elements;
  Value* flat = b.Reshape(IsNonZero(b, x), Ints{-1});
  Value* never_empty = b.Concat({flat, b.Constant(Tensor::FromInts(DType::kBool, {1}, {0}))});
  Value* first = b.Gather(never_empty, b.Scalar(DType::kInt64, 0));
  return b.Or(first, b.And(has_elements, b.Less(0, b.Op("Size", {b.ShapeOf(x)}))));
}

}  // namespace

void RegisterConditions(Registry& registry) { registry.Add("ToBool", ToBool); }

}  // namespace tf2onnx
