#include "onnx_ops/counting.h"

#include "ir/axes.h"
#include "ir/match.h"

namespace tf2onnx {

const Value* LimitOfCount(const Value* vector) {
  if (const Node* cast = MadeBy(vector, "Cast")) vector = cast->input(0);
  const Node* range = MadeBy(vector, "Range");
  const bool counts = range != nullptr && ConstantScalar(range->input(0)) == 0 &&
                      ConstantScalar(range->input(2)) == 1;
  return counts ? range->input(1) : nullptr;
}

bool CountsUpTo(const Value* vector, const Dim& count) {
  if (!vector->has_rank() || vector->rank() != 1 || !vector->dim(0).SameAs(count)) return false;
  const Tensor* known = vector->constant();
  return known != nullptr ? IsIdentity(known->ToInts()) : LimitOfCount(vector) != nullptr;
}

}  // namespace tf2onnx
