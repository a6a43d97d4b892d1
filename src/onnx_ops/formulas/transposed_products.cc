#include "onnx_ops/formulas/transposed_products.h"

namespace tf2onnx {

// ONNX Runtime merges a Transpose into the MatMul, and then leaves sums of no terms unwritten. So
// where there may be none, each gets a term that is zero.
Value* MultiplyTransposed(Builder& builder, Value* left, Value* right) {
  const auto may_be_empty = [](const Value* x, int64_t axis) {
    return x->has_rank() && x->rank() >= 2 && (!x->dim(axis).is_static() || x->dim(axis).Is(0));
  };
  const auto longer = [&](Value* x, int64_t axis) {
    Ints pads(2 * x->rank());
    pads[2 * x->rank() + axis] = 1;
    return builder.Pad(x, builder.Vector(pads));
  };
  if (IsFloat(left->dtype()) && may_be_empty(left, -1) && may_be_empty(right, -2)) {
    return builder.Op("MatMul", {longer(left, -1), longer(right, -2)});
  }
  return builder.Op("MatMul", {left, right});
}

}  // namespace tf2onnx
