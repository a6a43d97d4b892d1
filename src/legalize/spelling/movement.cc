#include <algorithm>
#include <ranges>

#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/spelling/rules.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// The shape as a constant for Reshape, with -1 for its one free size. Nothing if that is ambiguous.
std::optional<Ints> ConstantShape(const Shape& shape) {
  if (!shape) return std::nullopt;
  Ints sizes;
  for (const Dim& dim : *shape) sizes.push_back(dim.is_static() ? dim.value() : -1);
  if (std::ranges::count(sizes, -1) > (Contains(sizes, 0) ? 0 : 1)) return std::nullopt;
  return sizes;
}

Value* Reshape(const Spelling& s) {
  Builder& b = s.b;
  Value* x = s.input(0);
  if (const std::optional<Ints> sizes = ConstantShape(s.type().shape)) {
    while (const Node* above = EmittedAs(x, "Reshape")) x = above->input(0);
    return s.As("Reshape", {x, s.Int32(b.Vector(*sizes))});
  }
  if (s.node.op == "Squeeze")
    return s.As("Squeeze", {x}, {{"squeeze_dims", *ConstantInts(s.input(1))}});
  if (x->has_rank()) {
    Dims dims = s.node.output()->dims();
    // A later op may have shown that a size is that of another tensor, and so renamed it.
    if (const auto axes = s.node.op == "Unsqueeze" ? ConstantInts(s.input(1)) : std::nullopt) {
      dims = x->dims();
      for (const int64_t axis : NormalizeAxes(*axes, s.node.output()->rank()))
        dims.insert(dims.begin() + axis, 1);
    }
    if (Value* sizes = SizesFrom(s, x, dims)) return s.As("Reshape", {x, sizes});
  }
  if (s.node.op != "Reshape") Fail(ErrorKind::kNotStatic, "the rank of its input must be known");
  Value* shape = s.input(1);
  if (!s.node.attributes.Has("allowzero")) {
    Values parts;
    const Ints sizes = *ConstantInts(shape);
    for (const int64_t size : sizes)
      parts.push_back(size == 0 ? b.Sizes(x, {std::ssize(parts)}) : b.Vector({size}));
    shape = b.Concat(parts);
  }
  return s.As("Reshape", {x, s.Int32(shape)});
}

Value* Transpose(const Spelling& s) {
  const Ints& order = s.attr<Ints>("perm");
  if (s.input(0)->has_rank() && KeepsElementOrder(s.input(0)->dims(), order) &&
      ConstantShape(s.type().shape))
    return Reshape(s);
  return s.As("Transpose", {s.input(0), s.Int32(s.b.Vector(order))});
}

Value* ShapeOf(const Spelling& s) { return s.As("Shape", {s.input(0)}); }

// For ranks that StridedSlice lacks.
Value* SliceByGathering(const Spelling& s) {
  Builder& b = s.b;
  Value* x = s.input(0);
  const Ints axes = *ConstantInts(s.input(3));
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const auto own = [&](Value* all) {
      return all != nullptr ? b.Slice(all, 0, i, i + 1) : nullptr;
    };
    Value* places = b.Slice(b.Iota(SizeAlong(b, x, axes[i])), own(s.input(1)), own(s.input(2)), {0},
                            own(s.node.optional_input(4)));
    x = b.Gather(x, places, axes[i]);
  }
  return x;
}

// TensorFlow's shape inference evaluates slices of shape vectors, but correctly only with a step of
// 1 and bounds in range. Other such slices become a Gather.
Value* SliceOfShape(const Spelling& s) {
  Builder& b = s.b;
  Value* x = s.input(0);
  const auto is_known = [](const Value* each) {
    return each == nullptr || each->constant() != nullptr;
  };
  if (x->rank() != 1 || !IsInteger(x->dtype()) || !x->dim(0).is_static() ||
      x->dim(0).value() > kMaxRank ||
      !std::ranges::all_of(s.node.inputs() | std::views::drop(1), is_known)) {
    return nullptr;
  }
  Value* all = b.Vector(Iota(0, x->dim(0).value()));
  Value* places = b.Slice(all, s.input(1), s.input(2), {0}, s.node.optional_input(4));
  const Ints known = *ConstantInts(places);
  if (known.empty() || known != Iota(known.front(), known.front() + std::ssize(known)))
    return b.Gather(x, places);
  const auto bound = [&](int64_t number) { return s.Int32(b.Vector({number})); };
  return s.As("StridedSlice", {x, bound(known.front()), bound(known.back() + 1), bound(1)});
}

// Unlike BroadcastTo, ONNX's Expand also lets a 1 in the wanted shape keep the input's size.
Value* Expand(const Spelling& s) {
  Builder& b = s.b;
  const int64_t rank = s.node.output()->rank();
  Value* x = s.input(0);
  Value* own = b.Concat({b.Vector(Ints(rank - x->rank(), 1)), b.ShapeOf(x)});
  Value* wanted = b.Concat({b.Vector(Ints(rank - LengthOf(s.input(1)), 1)), s.input(1)});
  if (rank > s.target.kernel("BroadcastTo").highest_rank)
    return b.Op("Tile", {b.Reshape(x, own), b.Where(b.Equal(own, 1), wanted, 1)});
  const std::optional<Ints> sizes = StaticSizes(s.type().shape);
  Value* shape = sizes ? b.Vector(*sizes) : b.Where(b.Equal(own, 1), wanted, own);
  return s.As("BroadcastTo", {x, s.Int32(shape)});
}

Values Split(const Spelling& s) {
  const Values inputs = {s.input(0), s.Int32(s.input(1)), s.Int32(s.attr<int64_t>("axis"))};
  return EmitMany(s.b, "SplitV", inputs, TypesOf(s.node.outputs()));
}

Value* Tile(const Spelling& s) { return s.As("Tile", {s.input(0), s.Int32(s.input(1))}); }

}  // namespace

int64_t AxisOf(const Spelling& s) {
  return NormalizeAxis(s.node.attributes.GetOr<int64_t>("axis", 0), s.input(0)->rank());
}

// Built only from Shape and constants, which TFLite evaluates once, before the first run.
Value* SizesFrom(const Spelling& s, Value* x, const Dims& sizes) {
  Value* own = Emit(s.b, "Shape", {x}, {DType::kInt32, Dims{x->rank()}});
  Values parts;
  for (const Dim& size : sizes) {
    const auto same =
        std::ranges::find_if(x->dims(), [&](const Dim& dim) { return dim.SameAs(size); });
    if (!size.is_static() && same == x->dims().end()) return nullptr;
    const int64_t axis = same - x->dims().begin();
    parts.push_back(size.is_static() ? s.Int32(s.b.Vector({size.value()}))
                                     : s.b.Slice(own, 0, axis, axis + 1));
  }
  return s.b.Concat(parts);
}

Value* SpellSlice(const Spelling& s, Value* (*adjust_steps)(Builder&, Value*, Value*)) {
  constexpr int64_t kFarthest = INT32_MAX / 2;
  Builder& b = s.b;
  Value* x = s.input(0);
  if (x->rank() > s.target.kernel("StridedSlice").highest_rank) return SliceByGathering(s);
  if (Value* part = SliceOfShape(s)) return part;
  Value* axes = s.input(3);
  const auto for_all = [&](Value* given, int64_t fallback) {
    return ForEachAxis(b, b.Min(b.Max(given, -kFarthest), kFarthest), axes, x->rank(), fallback);
  };
  Ints sizes;
  for (const Dim& dim : x->dims()) sizes.push_back(dim.is_static() ? dim.value() : kFarthest);
  Value* begins = for_all(s.input(1), 0);
  Value* ends = b.Min(for_all(s.input(2), kFarthest), b.Vector(sizes));
  Value* steps = b.Vector(Ints(x->rank(), 1));
  if (s.node.optional_input(4) != nullptr) {
    steps = for_all(s.input(4), 1);
    // A backward slice that starts before the first element still takes that element in ONNX.
    const std::optional<Ints> known = ConstantInts(begins);
    if (!known || std::ranges::min(*known) < -1)
      begins = b.Max(begins, b.Op("Neg", {b.ShapeOf(x)}));
  }
  if (adjust_steps != nullptr) steps = adjust_steps(b, ends, steps);
  return s.As("StridedSlice", {x, s.Int32(begins), s.Int32(ends), s.Int32(steps)});
}

Value* SpellPad(const Spelling& s) {
  Builder& b = s.b;
  Value* x = s.input(0);
  Value* pairs = s.Int32(b.Transpose(b.Reshape(s.input(1), Ints{2, x->rank()}), {1, 0}));
  if (s.node.attributes.Has("mode"))
    return s.As("MirrorPad", {x, pairs}, {{"mode", std::string("REFLECT")}});
  Value* fill = s.node.optional_input(2);
  if (fill == nullptr && x->dtype() == DType::kString)
    fill = b.Constant(Tensor::FromStrings({}, {""}));
  if (fill == nullptr && x->dtype() == DType::kUInt64) fill = b.Scalar(x->dtype(), 0);
  return fill != nullptr ? s.As("PadV2", {x, pairs, fill}) : s.As("Pad", {x, pairs});
}

void AddMovementRules(SpellingRules& rules) {
  // clang-format off
  rules.insert({
      {"Expand", Expand}, {"Pad", SpellPad}, {"Reshape", Reshape}, {"Shape", ShapeOf},
      {"Split", Split}, {"Squeeze", Reshape}, {"Tile", Tile}, {"Transpose", Transpose},
      {"Unsqueeze", Reshape}});
  // clang-format on
}

}  // namespace tf2onnx
