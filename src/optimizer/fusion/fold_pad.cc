#include "ir/axes.h"
#include "ir/pattern.h"
#include "optimizer/algebra/fusion.h"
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

// MaxPool ignores its own padding. That equals padding with zeros only if every window holds an
// element of the input, and none is negative. Returns which of the two fails, or null.
const char* ObstacleToPadding(const Node& pool, const Value* x, const Ints& pads) {
  const Ints& kernel = pool.attributes.Get<Ints>("kernel_shape");
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return "a window would hold only padding";
  }
  return IsRectified(x) ? nullptr : "the input may be negative, so the zeros may be the maximum";
}

Value* FoldPad(Builder& b, const Node& node, WhyNot& why_not) {
  using namespace pattern;
  const Node* pad = nullptr;
  if (!IsOneOf(node.op, {"Conv", "MaxPool"}) ||
      !Optional("Transpose", As(pad, Op("Pad")))(node.input(0)))
    return nullptr;

  const std::optional<Ints> amounts = ConstantInts(pad->input(1));
  const Value* fill = pad->optional_input(2);
  if (node.attributes.Has("auto_pad")) return why_not("the ", node.op, " pads by the input's size");
  if (pad->attributes.Has("mode") || (fill != nullptr && ConstantScalar(fill) != 0))
    return why_not("the padding is not zeros");
  if (!amounts) return why_not("the amounts of padding are not constant");

  const int64_t rank = node.output()->rank();
  const Node* transpose = MadeBy(node.input(0), "Transpose");
  const Ints perm = transpose != nullptr ? transpose->attributes.Get<Ints>("perm") : Iota(0, rank);
  const int64_t spatial = rank - 2;
  Attributes attributes = node.attributes;
  Ints pads = attributes.GetOr("pads", Ints(2 * spatial, 0));
  for (int64_t axis = 0; axis < rank; ++axis) {
    for (const int64_t side : {0, 1}) {
      const int64_t amount = amounts->at(side * rank + perm[axis]);
      if (amount < 0) return why_not("the Pad crops");
      if (axis < 2 && amount != 0) return why_not("the batch or the channels are padded");
      if (axis >= 2) pads[side * spatial + axis - 2] += amount;
    }
  }
  if (node.op == "MaxPool") {
    if (const char* obstacle = ObstacleToPadding(node, pad->input(0), pads))
      return why_not(obstacle);
  }
  attributes.Set("pads", pads);
  return b.Op(node.op,
              {b.Transpose(pad->input(0), perm), node.optional_input(1), node.optional_input(2)},
              attributes);
}

}  // namespace

bool FoldPadIntoWindow(Graph& graph, const Log& log) {
  return FuseNodes(graph, "fold-pad", log, FoldPad, NewNodes::kRewriteToo);
}

}  // namespace tf2onnx
