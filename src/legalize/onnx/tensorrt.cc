// Rewrites of nodes that the operator matrix of TensorRT's parser does not list.
#include <algorithm>

#include "ir/match.h"
#include "legalize/onnx/other_runtimes.h"
#include "onnx_ops/integer_bounds.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

// Gives a pool over one axis a second axis of size 1.
Value* PoolOverTwoAxes(Builder& b, const Node& pool) {
  Attributes attributes = pool.attributes;
  if (attributes.Get<Ints>("kernel_shape").size() != 1) return nullptr;
  for (const char* name : {"dilations", "kernel_shape", "strides"}) {
    if (const Ints* sizes = attributes.GetIf<Ints>(name))
      attributes.Set(name, Ints{1, sizes->at(0)});
  }
  if (const Ints* pads = attributes.GetIf<Ints>("pads"))
    attributes.Set("pads", Ints{0, pads->at(0), 0, pads->at(1)});
  return b.Squeeze(b.Op(pool.op, {b.Unsqueeze(pool.input(0), {2})}, attributes), {2});
}

}  // namespace

Values RewriteForTensorRt(Builder& b, Node& node) {
  Value* x = node.optional_input(0);
  if (IsOneOf(node.op, {"AveragePool", "MaxPool"})) return OneOrNone(PoolOverTwoAxes(b, node));
  if (node.op == "NonZero" && !IsFloat(x->dtype()))
    return {b.Op(node.op, {b.Cast(x, DType::kFloat32)})};
  // Such as the positions that a mask gives. float32 counts exactly up to 2^24.
  if (node.op == "CumSum" && IsInteger(x->dtype()) && LargestMagnitude(x) <= 1)
    return {b.Cast(b.Op(node.op, {b.Cast(x, DType::kFloat32), node.input(1)}, node.attributes),
                   x->dtype())};
  return {};
}

bool AvoidInnerUInt8(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) {
    const Node* narrowing = node.op == "Cast" ? MadeBy(node.input(0), "Cast") : nullptr;
    if (narrowing == nullptr || node.input(0)->dtype() != DType::kUInt8) return Values{};
    Value* x = narrowing->input(0);
    // Floats were clipped before the first Cast.
    Value* levels = IsInteger(x->dtype()) ? b.Binary("Mod", x, 256) : b.Cast(x, DType::kInt32);
    return Values{b.Cast(levels, node.output()->dtype())};
  });
}

}  // namespace tf2onnx
