#include "ir/axes.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/moves/passes.h"
#include "optimizer/moves/sizes.h"

namespace tf2onnx {
namespace {

// The GPU has no slice that runs backwards, so falling indices stay a Gather.
Value* AsSlice(Builder& b, const Node& gather) {
  Value* x = gather.input(0);
  const Tensor* indices = gather.input(1)->constant();
  const bool is_shape = x->elements && x->rank() == 1;
  if (indices == nullptr || indices->size() == 0 || !IsPlainTensor(x) || IsWeights(x) || is_shape ||
      !IsNumberOrBool(x->dtype()))
    return nullptr;
  const int64_t axis = NormalizeAxis(gather.attributes.GetOr<int64_t>("axis", 0), x->rank());
  const Dim& size = x->dim(axis);
  const int64_t limit = size.is_static() ? size.value() : INT32_MAX;
  const Ints places = indices->ToInts();
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i] < 0 || places[i] >= limit) return nullptr;
    if (i > 1 && places[i] - places[i - 1] != places[1] - places[0]) return nullptr;
  }
  const int64_t step = places.size() > 1 ? places[1] - places[0] : 1;
  if (step < 1) return nullptr;
  Value* part = b.Slice(x, b.Vector({places.front()}), b.Vector({places.back() + 1}), {axis},
                        step > 1 ? b.Vector({step}) : nullptr);
  b.RefineAxis(part, axis, indices->size());
  if (indices->rank() == 0) return b.Squeeze(part, {axis});
  return indices->rank() == 1 ? part : InShape(b, part, gather.output()->dims());
}

}  // namespace

bool TurnGathersIntoSlices(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) {
    return OneOrNone(node.op == "Gather" ? AsSlice(b, node) : nullptr);
  });
}

}  // namespace tf2onnx
