#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/fusion/passes.h"

namespace tf2onnx {
namespace {

bool IsRectified(const Value* value) {
  if (const Node* transpose = MadeBy(value, "Transpose")) value = transpose->input(0);
  const Node* clip = MadeBy(value, "Clip");
  return MadeBy(value, "Relu") != nullptr ||
         (clip != nullptr && ConstantScalar(clip->input(1)) >= 0 &&
          ConstantScalar(clip->input(2)) >= 0);
}

// A pool ignores its own padding. That equals zeros if every window has a real element of 0 or
// more.
bool PoolCanPad(const Node& pool, const Value* x, const Ints& pads) {
  const Ints& kernel = pool.attributes.Get<Ints>("kernel_shape");
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return false;
  }
  return IsRectified(x);
}

Value* FoldPad(Builder& b, const Node& node) {
  if (!IsOneOf(node.op, {"Conv", "MaxPool"}) || node.attributes.Has("auto_pad")) return nullptr;
  const int64_t rank = node.output()->rank();
  const Node* transpose = MadeBy(node.input(0), "Transpose");
  const Ints perm = transpose != nullptr ? transpose->attributes.Get<Ints>("perm") : Iota(0, rank);
  const Node* pad = MadeBy(transpose != nullptr ? transpose->input(0) : node.input(0), "Pad");
  if (pad == nullptr || pad->attributes.Has("mode")) return nullptr;
  const std::optional<Ints> amounts = ConstantInts(pad->input(1));
  const Value* fill = pad->optional_input(2);
  if (!amounts || (fill != nullptr && ConstantScalar(fill) != 0)) return nullptr;

  const int64_t spatial = rank - 2;
  Attributes attributes = node.attributes;
  Ints pads = attributes.GetOr("pads", Ints(2 * spatial, 0));
  for (int64_t axis = 0; axis < rank; ++axis) {
    for (const int64_t side : {0, 1}) {
      const int64_t amount = amounts->at(side * rank + perm[axis]);
      if (amount < 0 || (axis < 2 && amount != 0)) return nullptr;
      if (axis >= 2) pads[side * spatial + axis - 2] += amount;
    }
  }
  if (node.op == "MaxPool" && !PoolCanPad(node, pad->input(0), pads)) return nullptr;
  attributes.Set("pads", pads);
  return b.Op(node.op,
              {b.Transpose(pad->input(0), perm), node.optional_input(1), node.optional_input(2)},
              attributes);
}

}  // namespace

bool FoldPadIntoWindow(Graph& graph) {
  const auto fold = [](Builder& b, Node& node) { return OneOrNone(FoldPad(b, node)); };
  return RewriteNodes(graph, fold, NewNodes::kRewriteToo);
}

}  // namespace tf2onnx
