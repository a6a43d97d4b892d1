#include "optimizer/algebra/reshaping.h"

#include "ir/axes.h"
#include "onnx_ops/simplify.h"

namespace tf2onnx {

Value* ReshapedTo(Builder& builder, Value* x, const Dims& dims) {
  if (x->has_rank() && SameDims(x->dims(), dims)) return x;
  const std::optional<Ints> target = ConstantReshapeTarget(x->type.shape, dims);
  if (!target) return nullptr;
  Value* y = builder.Op("Reshape", {x, builder.Vector(*target)});
  return y->constant() != nullptr ? y : builder.Refine(y, dims);
}

std::optional<int64_t> AxesInFrontOf(const Dim& count, const Dims& dims) {
  Dim held = 1;
  for (int64_t axis = std::ssize(dims) - 1; axis >= 0; --axis) {
    held = held * dims[axis];
    if (held.SameAs(count)) return axis;
  }
  return std::nullopt;
}

bool IsMergedTranspose(const Node* node) {
  if (node == nullptr || node->op != "Transpose") return false;
  const Ints& perm = node->attributes.Get<Ints>("perm");
  return perm.size() >= 2 && (perm[0] == 1 || IsIdentity(Ints(perm.begin(), perm.end() - 2)));
}

}  // namespace tf2onnx
