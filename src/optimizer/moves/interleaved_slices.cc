#include "ir/axes.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/slice_bounds.h"
#include "optimizer/moves/passes.h"
#include "optimizer/moves/sizes.h"

namespace tf2onnx {
namespace {

// The Slices of one tensor get equal Transposes, which are merged later.
Value* FromTransposed(Builder& b, const Node& node) {
  // Below this, the added ops cost more than they save.
  constexpr int64_t kFewestElements = 1 << 13;
  Value* x = node.input(0);
  const std::optional<std::vector<AxisSlice>> slices = ConstantSlices(node);
  if (!slices || slices->size() != 1 || !IsPlainTensor(x) || !IsFloat(x->dtype()) ||
      CountFreeSizes(x->dims()) > 1 || !x->dim(-1).is_static())
    return nullptr;
  const AxisSlice& slice = slices->front();
  const int64_t size = x->dim(-1).value();
  const SliceRange range = Resolve(slice, size);
  const Dim count = ElementCount(x->dims());
  if (NormalizeAxis(slice.axis, x->rank()) != x->rank() - 1 || slice.step < 2 ||
      slice.step > std::ssize(x->uses()) || range.count * slice.step != size ||
      (count.is_static() ? count.value() : count.scale()) < kFewestElements)
    return nullptr;
  Value* rows = InShape(b, x, {1, count.DividedExactlyBy(size), range.count, slice.step});
  Value* row = b.Slice(b.Transpose(rows, {0, 3, 1, 2}), 1, range.first, range.first + 1);
  return InShape(b, row, node.output()->dims());
}

}  // namespace

bool DeinterleaveByTransposing(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) {
    return OneOrNone(node.op == "Slice" ? FromTransposed(b, node) : nullptr);
  });
}

}  // namespace tf2onnx
