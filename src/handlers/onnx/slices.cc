#include <algorithm>

#include "base/limits.h"
#include "handlers/onnx/arguments.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/slice_bounds.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

Value* Slice(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* begins = IntsArgument(node, "starts", 1);
  Value* ends = IntsArgument(node, "ends", 2);
  Value* axes = IntsArgument(node, "axes", 3);
  Value* steps = IntsArgument(node, "steps", 4);
  const int64_t rank = x->rank();
  if (axes == nullptr) axes = b.Vector(Iota(0, LengthOf(begins)));
  if (const auto known = ConstantInts(steps); known && known == Ints(known->size(), 1))
    steps = nullptr;
  AxisMatches(b, axes, rank);
  if (std::optional<Ints> known = ConstantInts(axes)) {
    for (int64_t& axis : *known) axis = NormalizeAxis(axis, rank);
    return b.Slice(x, begins, ends, *known, steps);
  }
  return b.Slice(x, ForEachAxis(b, begins, axes, rank, 0),
                 ForEachAxis(b, ends, axes, rank, kToTheEnd), Iota(0, rank),
                 steps != nullptr ? ForEachAxis(b, steps, axes, rank, 1) : nullptr);
}

Values Split(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t axis = node.axis();
  const int64_t count = node.output_count();
  Value* sizes = IntsArgument(node, "split", 1);
  if (sizes == nullptr) {
    Value* total = b.Sizes(x, {axis});
    Value* each = DividedSizes(b, b.Add(total, count - 1), {count});
    Value* bounds = b.Min(b.Mul(b.Vector(Iota(0, count + 1)), each), total);
    sizes = b.Sub(b.Slice(bounds, 0, 1, count + 1), b.Slice(bounds, 0, 0, count));
  }
  if (LengthOf(sizes) != count) FailInvalid("it needs a size for each output");
  const std::optional<Ints> known = ConstantInts(sizes);
  if (known && std::ranges::min(*known) < 0) FailInvalid("it has the sizes ", ToString(*known));
  if (known && std::ranges::min(*known) > 0)
    return b.MultiOp("Split", {x, sizes}, {{"axis", axis}}, count);
  if (count > kMostUnrolledSteps)
    FailUnsupported("more than ", kMostUnrolledSteps, " parts need fixed sizes");
  Values parts;
  Value* begin = b.Vector({0});
  for (int64_t i = 0; i < count; ++i) {
    Value* end = b.Add(begin, b.Slice(sizes, 0, i, i + 1));
    parts.push_back(b.Slice(x, std::exchange(begin, end), end, {axis}));
  }
  return parts;
}

Value* PadByGathering(Builder& b, Value* x, int64_t axis, Value* begin, Value* end,
                      const std::string& mode) {
  Value* size = b.Sizes(x, {axis});
  Value* places = b.Sub(b.Iota(b.Add(b.Add(size, begin), end)), begin);
  Value* last = b.Sub(size, 1);
  if (mode == "edge") return b.Gather(x, b.Min(b.Max(places, 0), last), axis);
  if (mode == "wrap") return b.Gather(x, b.Binary("Mod", places, size), axis);
  if (mode != "reflect") FailInvalid("its mode is '", mode, "'");
  Value* period = b.Max(b.Mul(last, 2), 1);
  places = b.Binary("Mod", places, period);
  return b.Gather(x, b.Min(places, b.Sub(period, places)), axis);
}

// Applies the negative pads, which remove elements.
Value* Cropped(Builder& b, Value* x, Value* begins, Value* ends) {
  const Dims before = ElementsOf(begins).value_or(Dims(x->rank()));
  const Dims after = ElementsOf(ends).value_or(Dims(x->rank()));
  Ints axes = Iota(0, x->rank());
  std::erase_if(axes,
                [&](int64_t i) { return before[i].IsNonNegative() && after[i].IsNonNegative(); });
  Value* first = b.Max(b.Op("Neg", {b.Gather(begins, b.Vector(axes))}), 0);
  Value* limit = b.Add(b.Sizes(x, axes), b.Min(b.Gather(ends, b.Vector(axes)), 0));
  return b.Slice(x, first, limit, axes);
}

Value* Pad(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t rank = x->rank();
  Value* pads = IntsArgument(node, "pads", 1);
  Value* axes = IntsArgument(node, "axes", 3);
  const int64_t count = axes != nullptr ? LengthOf(axes) : rank;
  if (LengthOf(pads) != 2 * count) FailInvalid("it needs two pads for each axis");
  Value* begins = b.Slice(pads, 0, 0, count);
  Value* ends = b.Slice(pads, 0, count, 2 * count);
  if (axes != nullptr) {
    begins = ForEachAxis(b, begins, axes, rank, 0);
    ends = ForEachAxis(b, ends, axes, rank, 0);
  }
  pads = b.Max(b.Concat({begins, ends}), 0);

  const std::string& mode = node.attr<std::string>("mode");
  if (mode == "constant") {
    Value* fill = node.optional_input(2) != nullptr ? node.scalar_input(2) : nullptr;
    if (node.has_attr("value")) fill = b.Scalar(x->dtype(), node.attr<float>("value"));
    // Pads first, as a negative pad may also remove what was added on the other side.
    return Cropped(b, b.Pad(x, pads, ConstantScalar(fill) == 0 ? nullptr : fill), begins, ends);
  }
  x = Cropped(b, x, begins, ends);
  const std::optional<Ints> known = ConstantInts(pads);
  const auto mirrors_once = [&](int64_t i) {
    return !x->dim(i % rank).is_static() || (*known)[i] < x->dim(i % rank).value();
  };
  if (mode == "reflect" && known && rank <= 5 &&
      std::ranges::all_of(Iota(0, 2 * rank), mirrors_once))
    return b.Op("Pad", {x, pads}, {{"mode", mode}});
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (known && (*known)[axis] == 0 && (*known)[rank + axis] == 0) continue;
    x = PadByGathering(b, x, axis, b.Slice(pads, 0, axis, axis + 1),
                       b.Slice(pads, 0, rank + axis, rank + axis + 1), mode);
  }
  return x;
}

}  // namespace

void RegisterOnnxSlices(Registry& registry) {
  registry.Add("Slice", Slice);
  registry.Add("Split", Split);
  registry.Add("Pad", Pad);
}

}  // namespace tf2onnx
