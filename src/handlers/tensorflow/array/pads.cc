#include <algorithm>

#include "handlers/registry.h"
#include "ir/match.h"
#include "onnx_ops/space_to_batch.h"

namespace tf2onnx {
namespace {

Value* PadsOf(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* paddings = b.Refine(node.input(1), Dims{x->has_rank() ? Dim(x->rank()) : Dim(), 2});
  if (paddings->dim(0).is_static()) node.input_of_rank(0, paddings->dim(0).value());
  return ToOnnxPads(b, paddings);
}

Value* Pad(NodeContext& node) {
  Value* fill = node.op() == "PadV2" ? node.input_of_rank(2, 0) : nullptr;
  return node.builder().Pad(node.input(0), PadsOf(node), fill);
}

// Mirrors with the edge element repeated, which ONNX's Pad has no mode for.
Value* PadSymmetrically(Builder& b, Value* x, int64_t axis, Value* before, Value* after) {
  if (ConstantScalar(before) == 0 && ConstantScalar(after) == 0) return x;
  Value* size = b.Sizes(x, {axis});
  Value* position = b.Sub(b.Iota(b.Add(b.Add(size, before), after)), before);
  position = b.Max(position, b.Sub(-1, position));
  position = b.Min(position, b.Sub(b.Sub(b.Mul(size, 2), 1), position));
  return b.Gather(x, position, axis);
}

Value* MirrorPad(NodeContext& node) {
  Builder& b = node.builder();
  Value* pads = PadsOf(node);
  Value* x = node.input(0);
  const auto& mode = node.attr<std::string>("mode");
  if (mode == "REFLECT") return b.Op("Pad", {x, pads}, {{"mode", std::string("reflect")}});
  if (mode != "SYMMETRIC") FailInvalid("its mode can't be '", mode, "'");
  const std::optional<Ints> known = ConstantInts(pads);
  if (known && std::ranges::all_of(*known, [](int64_t pad) { return pad <= 1; })) {
    return b.Op("Pad", {x, pads}, {{"mode", std::string("edge")}});
  }
  const int64_t rank = x->rank();
  for (int64_t axis = 0; axis < rank; ++axis) {
    x = PadSymmetrically(b, x, axis, b.Gather(pads, b.Vector({axis})),
                         b.Gather(pads, b.Vector({rank + axis})));
  }
  return x;
}

}  // namespace

void RegisterPads(Registry& registry) {
  registry.Add({"Pad", "PadV2"}, Pad);
  registry.Add("MirrorPad", MirrorPad);
}

}  // namespace tf2onnx
