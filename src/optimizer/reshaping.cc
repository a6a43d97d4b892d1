#include "optimizer/reshaping.h"

#include "onnx_ops/simplify.h"

namespace tf2onnx {

Value* ReshapedTo(Builder& builder, Value* x, const Dims& dims) {
  if (x->has_rank() && SameDims(x->dims(), dims)) return x;
  const std::optional<Ints> target = ConstantReshapeTarget(x->type.shape, dims);
  if (!target) return nullptr;
  Value* y = builder.Op("Reshape", {x, builder.Vector(*target)});
  return y->constant() != nullptr ? y : builder.Refine(y, dims);
}

}  // namespace tf2onnx
