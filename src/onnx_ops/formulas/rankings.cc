#include "onnx_ops/formulas/rankings.h"

#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/opaque_ops.h"

namespace tf2onnx {

Value* TruePlaces(Builder& b, Value* flags) {
  return Opaque(b, "TruePlaces", {flags}, {DType::kInt64, Dims{Dim(), flags->rank()}});
}

Value* SetFlags(Builder& b, Value* flags) { return b.Squeeze(TruePlaces(b, flags), {1}); }

Value* LargestFirst(Builder& b, Value* keys, Value* count) {
  const Dims dims = count != nullptr ? Dims(1) : keys->dims();
  if (count == nullptr) count = SizeAlong(b, keys, 0);
  const Node* top = b.Raw("LargestOfRows", {keys, b.Cast(count, DType::kInt32)}, {},
                          {{keys->dtype(), dims}, {DType::kInt32, dims}});
  return top->output(1);
}

Value* SmallestFirst(Builder& b, Value* keys, Value* count) {
  return LargestFirst(b, IsFloat(keys->dtype()) ? b.Op("Neg", {keys}) : b.Sub(-1, keys), count);
}

}  // namespace tf2onnx
