#include "optimizer/algebra/per_channel.h"

namespace tf2onnx {

Value* AsPerChannel(Builder& builder, Value* constant, const Value* x, int64_t axis) {
  if (!x->has_rank() || !x->dim(axis).is_static() || constant->rank() > x->rank()) return nullptr;
  const int64_t channels = x->dim(axis).value();
  for (int64_t i = 0; i < constant->rank(); ++i) {
    const bool on_channels = i + x->rank() - constant->rank() == axis;
    if (!constant->dim(i).Is(1) && !(on_channels && constant->dim(i).Is(channels))) return nullptr;
  }
  Value* vector = builder.Expand(builder.Reshape(constant, Ints{-1}), builder.Vector({channels}));
  return vector->constant() != nullptr ? vector : nullptr;
}

}  // namespace tf2onnx
