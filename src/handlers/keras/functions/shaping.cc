// Functions that only move the elements of one tensor.

#include "handlers/keras/functions/shaping.h"

#include "absl/strings/ascii.h"
#include "base/limits.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/image_layout.h"
#include "ir/match.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx::functions {
namespace {

// Keeps their order.
Ints DistinctAxes(Ints axes, int64_t rank) {
  if (NormalizeAxes(axes, rank).size() != axes.size()) FailInvalid("it names an axis twice");
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, rank);
  return axes;
}

Value* PadOp(LayerCall& call, Builder& b, Value* x) {
  Value* given = b.Int64(call.setting("pad_width").tensor(DType::kInt64));
  Value* widths = b.Expand(given, b.Vector({x->rank(), 2}));
  return PaddedByMode(call, x, widths, call.setting("mode"), call.argument(1, "constant_values"));
}

Value* TileOp(LayerCall& call, Builder& b, Value* x) {
  const Ints given = call.setting("repeats").integers();
  x = WithRankAtLeast(b, x, std::ssize(given));
  return call.Tf("Tile", {x, b.Vector(Chained({Ints(x->rank() - given.size(), 1), given}))});
}

Value* RollOp(LayerCall& call, Builder& b, Value* x) {
  Ints shifts = call.setting("shift").integers();
  Ints axes = call.setting("axis").integers();
  if (axes.empty())
    return b.Reshape(call.Tf("Roll", {AsVector(b, x), b.Vector(shifts), b.Vector({0})}),
                     b.ShapeOf(x));
  if (shifts.size() == 1) shifts = Ints(axes.size(), shifts[0]);
  if (axes.size() == 1) axes = Ints(shifts.size(), axes[0]);
  return call.Tf("Roll", {x, b.Vector(shifts), b.Vector(axes)});
}

Value* Rot90(LayerCall& call, Builder& b, Value* x) {
  const Argument given = call.setting("axes");
  const Ints axes = DistinctAxes(given.is_none() ? Ints{0, 1} : given.integers(2, 0), x->rank());
  const int64_t turns = call.setting("k").integer(1);
  if (turns % 2 == 0 && turns % 4 != 0 && !call.version().IsAtLeast(3, 16) &&
      !x->dim(axes[0]).SameAs(x->dim(axes[1])))
    FailUnsupported("before Keras 3.16, two turns scramble a plane that is not square");
  return QuarterTurns(b, x, turns, axes[0], axes[1]);
}

Value* BlocksMoved(LayerCall& call, Builder& b, Value* x) {
  const bool is_first =
      call.setting("data_format").one_of({"channels_last", "channels_first"}) == "channels_first";
  if (x->rank() != 4) FailInvalid("its input must have rank 4");
  Value* moved = call.Tf(ClassOf(call), {is_first ? b.Transpose(x, ToChannelsLast(4)) : x},
                         {{"block_size", call.setting("block_size").integer()}});
  return is_first ? b.Transpose(moved, ToChannelsFirst(4)) : moved;
}

}  // namespace

Value* PermutedAxes(Builder& b, Value* x, const Argument& perm) {
  Ints order = Iota(0, x->rank());
  std::ranges::reverse(order);
  if (!perm.is_none()) order = DistinctAxes(perm.integers(x->rank(), 0), x->rank());
  return b.Transpose(x, order);
}

Value* SwappedAxes(Builder& b, Value* x, int64_t first, int64_t second) {
  Ints perm = Iota(0, x->rank());
  std::swap(perm[NormalizeAxis(first, x->rank())], perm[NormalizeAxis(second, x->rank())]);
  return b.Transpose(x, perm);
}

Value* MovedAxes(Builder& b, Value* x, const Ints& sources, const Ints& destinations) {
  if (sources.size() != destinations.size()) FailInvalid("it needs a destination for each axis");
  const auto in_front = [&](const Ints& given) {
    const Ints axes = DistinctAxes(given, x->rank());
    return Chained({axes, Without(Iota(0, x->rank()), axes)});
  };
  return b.Transpose(x, Pick(in_front(sources), Inverse(in_front(destinations))));
}

Value* WithRankAtLeast(Builder& b, Value* x, int64_t rank) {
  NormalizeAxis(rank, kMaxRank);
  return rank > x->rank() ? b.Unsqueeze(x, Iota(0, rank - x->rank())) : x;
}

Value* PaddedByMode(const LayerCall& call, Value* x, Value* widths, const Argument& mode,
                    const Argument& fill) {
  const std::string kind = absl::AsciiStrToUpper(mode.text("constant"));
  if (kind == "REFLECT" || kind == "SYMMETRIC")
    return call.Tf("MirrorPad", {x, widths}, {{"mode", kind}});
  if (kind != "CONSTANT") mode.Reject("constant, reflect or symmetric");
  return fill.is_none() ? call.Tf("Pad", {x, widths})
                        : call.Tf("PadV2", {x, widths, InTypeOf(call, fill, x)});
}

Value* RepeatedElements(const LayerCall& call, Value* x, Value* counts, int64_t axis) {
  Builder& b = call.builder();
  counts = AsVector(b, b.Int64(counts));
  if (const std::optional<Ints> known = ConstantInts(counts)) {
    if (std::ranges::any_of(*known, [](int64_t n) { return n < 0 || n > kLongestIndexList; }))
      FailInvalid("it can't repeat ", ToString(*known), " times");
    if (known->size() == 1) return RepeatedAlong(b, x, axis, known->front());
  }
  Value* lengths = b.Expand(counts, b.Sizes(x, {axis}));
  return b.Gather(x, PositionsWithin(b, SplitsOf(b, lengths)).rows, axis);
}

Value* QuarterTurns(Builder& b, Value* x, int64_t turns, int64_t first, int64_t second) {
  const int64_t rest = (turns % 4 + 4) % 4;
  if (rest == 0) return x;
  if (rest == 2) return Reversed(b, x, NormalizeAxes({first, second}, x->rank()));
  return SwappedAxes(b, Reversed(b, x, {rest == 1 ? second : first}), first, second);
}

void RegisterShaping(Registry& registry) {
  const auto add = [&](const OpNames& ops, Value* (*build)(LayerCall&, Builder&, Value*)) {
    AddLayer(registry, ops,
             [build](LayerCall& call) { return build(call, call.builder(), FirstOperand(call)); });
  };
  add("ops.BroadcastTo", [](LayerCall& call, Builder&, Value* x) {
    return call.Tf("BroadcastTo", {x, IndexVector(call, call.setting("shape"))});
  });
  add({"ops.DepthToSpace", "ops.SpaceToDepth"}, BlocksMoved);
  add("ops.ExpandDims", [](LayerCall& call, Builder& b, Value* x) {
    const Ints axes = call.setting("axis").integers();
    return b.Unsqueeze(x, NormalizeAxes(axes, x->rank() + std::ssize(axes)));
  });
  add("ops.Flip", [](LayerCall& call, Builder& b, Value* x) {
    return call.Tf("ReverseV2", {x, b.Vector(AxesOrAll(call.setting("axis"), x))});
  });
  add({"ops.Fliplr", "ops.Flipud"}, [](LayerCall& call, Builder& b, Value* x) {
    return call.Tf("ReverseV2", {x, b.Vector({call.op() == "ops.Fliplr" ? 1 : 0})});
  });
  add("ops.Moveaxis", [](LayerCall& call, Builder& b, Value* x) {
    return MovedAxes(b, x, call.setting("source").integers(),
                     call.setting("destination").integers());
  });
  add("ops.Ndim",
      [](LayerCall&, Builder& b, Value* x) { return b.Scalar(DType::kInt32, x->rank()); });
  add("ops.Pad", PadOp);
  add("ops.Ravel", [](LayerCall&, Builder& b, Value* x) { return AsVector(b, x); });
  add("ops.Repeat", [](LayerCall& call, Builder& b, Value* x) {
    const auto [elements, axis] = AlongOrFlat(b, x, call.setting("axis"));
    return RepeatedElements(call, elements, call.setting("repeats").tensor(), axis);
  });
  add("ops.Reshape", [](LayerCall& call, Builder&, Value* x) {
    return call.Tf("Reshape", {x, IndexVector(call, call.setting("newshape"))});
  });
  add("ops.Roll", RollOp);
  add("ops.Rot90", Rot90);
  add("ops.Size",
      [](LayerCall& call, Builder&, Value* x) { return call.Tf("Size", {x}, {}, DType::kInt32); });
  add("ops.Squeeze", [](LayerCall& call, Builder&, Value* x) {
    return call.Tf("Squeeze", {x}, {{"squeeze_dims", call.setting("axis").integers()}});
  });
  add("ops.Swapaxes", [](LayerCall& call, Builder& b, Value* x) {
    return SwappedAxes(b, x, call.setting("axis1").integer(), call.setting("axis2").integer());
  });
  add("ops.Tile", TileOp);
  add("ops.Transpose", [](LayerCall& call, Builder& b, Value* x) {
    return PermutedAxes(b, x, call.setting("axes"));
  });
  add("ops.ViewAsReal", [](LayerCall& call, Builder& b, Value* x) {
    return call.Tf("Pack", {x, FilledLike(b, x, x->dtype(), 0)}, {{"axis", x->rank()}});
  });
}

}  // namespace tf2onnx::functions
