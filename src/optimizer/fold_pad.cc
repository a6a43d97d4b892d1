#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/passes.h"

namespace tf2onnx {
namespace {

Value* FoldPad(Builder& b, const Node& conv) {
  if (conv.op != "Conv" || conv.attributes.Has("auto_pad")) return nullptr;
  const int64_t rank = conv.output()->rank();
  const Node* transpose = MadeBy(conv.input(0), "Transpose");
  const Ints perm = transpose != nullptr ? transpose->attributes.Get<Ints>("perm") : Iota(0, rank);
  const Node* pad = MadeBy(transpose != nullptr ? transpose->input(0) : conv.input(0), "Pad");
  if (pad == nullptr || pad->attributes.Has("mode")) return nullptr;
  const std::optional<Ints> amounts = ConstantInts(pad->input(1));
  const Value* fill = pad->optional_input(2);
  if (!amounts || (fill != nullptr && ConstantScalar(fill) != 0)) return nullptr;

  const int64_t spatial = rank - 2;
  Attributes attributes = conv.attributes;
  Ints pads = attributes.GetOr("pads", Ints(2 * spatial, 0));
  for (int64_t axis = 0; axis < rank; ++axis) {
    for (const int64_t side : {0, 1}) {
      const int64_t amount = amounts->at(side * rank + perm[axis]);
      if (amount < 0 || (axis < 2 && amount != 0)) return nullptr;
      if (axis >= 2) pads[side * spatial + axis - 2] += amount;
    }
  }
  attributes.Set("pads", pads);
  return b.Op("Conv", {b.Transpose(pad->input(0), perm), conv.input(1), conv.optional_input(2)},
              attributes);
}

}  // namespace

bool FoldPadIntoConv(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) { return OneOrNone(FoldPad(b, node)); });
}

}  // namespace tf2onnx
