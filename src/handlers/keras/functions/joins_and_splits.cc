#include "handlers/keras/functions/joins_and_splits.h"

#include "base/limits.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "handlers/keras/functions/shaping.h"
#include "handlers/tensorflow_step.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx::functions {
namespace {

Values PartsToJoin(LayerCall& call, Scalars scalars = Scalars::kStrong) {
  const Argument list = call.argument(0, "xs");
  const std::vector<Argument> items = list.items();
  // Keras promotes only where the types differ, which matters for uint64.
  const auto is_like_first = [&](const Argument& item) {
    return item.is_tensor() && item.tensor()->dtype() == items[0].tensor()->dtype();
  };
  return !items.empty() && std::ranges::all_of(items, is_like_first)
             ? list.tensors()
             : Promoted(call, items, scalars);
}

Value* StackedByName(LayerCall& call) {
  Builder& b = call.builder();
  Values parts = PartsToJoin(call);
  if (call.op() == "ops.Vstack") return Concatenated(call, parts, 0);
  if (call.op() == "ops.Hstack") return Concatenated(call, parts, parts[0]->rank() == 1 ? 0 : 1);
  const int64_t axis = call.op() == "ops.Dstack" ? 2 : 1;
  for (Value*& part : parts) {
    if (part->rank() <= axis) part = b.Unsqueeze(WithRankAtLeast(b, part, axis), {axis});
  }
  return Concatenated(call, parts, axis);
}

Value* Append(LayerCall& call) {
  Builder& b = call.builder();
  const Values x = Promoted(call, OperandPair(call));
  const Argument axis = call.setting("axis");
  return axis.is_none() ? b.Concat({AsVector(b, x[0]), AsVector(b, x[1])})
                        : Concatenated(call, x, axis.integer());
}

int64_t AxisToSplit(LayerCall& call, const Value* x) {
  if (call.op() == "ops.Hsplit") return x->rank() == 1 ? 0 : 1;
  return call.op() == "ops.Dsplit" ? 2 : call.setting("axis").integer(0);
}

Values SplitOp(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  const int64_t axis = NormalizeAxis(AxisToSplit(call, x), x->rank());
  const Argument sections = call.setting("indices_or_sections");
  if (sections.is_integer() && call.op() != "ops.ArraySplit")
    return EqualParts(call, x, sections.integer(), axis);
  Values parts;
  if (sections.is_integer()) {
    const int64_t count = std::ssize(ResultTypes(x, sections.integer()));
    Value* size = b.Sizes(x, {axis});
    Value* least = b.Div(size, count);
    Value* longer = b.Sub(size, b.Mul(least, count));
    const auto start = [&](int64_t i) { return b.Add(b.Mul(least, i), b.Min(longer, i)); };
    for (int64_t i = 0; i < count; ++i) parts.push_back(b.Slice(x, start(i), start(i + 1), {axis}));
    return parts;
  }
  Ints ends = sections.integers();
  ends.push_back(kToTheEnd);
  for (size_t i = 0; i < ends.size(); ++i)
    parts.push_back(b.Slice(x, axis, i == 0 ? 0 : ends[i - 1], ends[i]));
  return parts;
}

Values Meshgrid(LayerCall& call) {
  Values vectors;
  while (Value* vector = call.argument(std::ssize(vectors), "x").optional_tensor()) {
    if (std::ssize(vectors) == kMaxRank) FailInvalid("it has too many inputs");
    vectors.push_back(vector);
  }
  return GridCoordinates(call.builder(), vectors, call.setting("indexing"));
}

}  // namespace

std::vector<DType> ResultTypes(const Value* x, int64_t count) {
  if (count < 1 || count > kMostDeclaredTensors) FailInvalid("it would have ", count, " results");
  std::vector<DType> types(count, x->dtype());
  return types;
}

Value* Concatenated(const LayerCall& call, Values parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  parts.push_back(call.builder().Scalar(DType::kInt32, axis));
  return call.Tf("ConcatV2", parts);
}

Values EqualParts(const LayerCall& call, Value* x, int64_t count, int64_t axis) {
  return TensorFlowStep(call.node(), "Split", {call.builder().Scalar(DType::kInt32, axis), x},
                        {{"num_split", count}}, ResultTypes(x, count));
}

Values Unstacked(const LayerCall& call, Value* x, const Argument& count, int64_t axis) {
  const int64_t parts = count.is_none() ? FixedSize(x, axis) : count.integer();
  return TensorFlowStep(call.node(), "Unpack", {x}, {{"axis", axis}, {"num", parts}},
                        ResultTypes(x, parts));
}

Values GridCoordinates(Builder& b, const Values& vectors, const Argument& indexing) {
  const int64_t rank = std::ssize(vectors);
  Ints axes = Iota(0, rank);
  if (indexing.one_of({"xy", "ij"}) == "xy" && rank > 1) std::swap(axes[0], axes[1]);
  Values sizes;
  for (const int64_t axis : axes) sizes.push_back(b.ShapeOf(AsVector(b, vectors[axis])));
  Values grids;
  for (int64_t i = 0; i < rank; ++i)
    grids.push_back(b.Expand(Along(b, AsVector(b, vectors[i]), axes[i], rank), b.Concat(sizes)));
  return grids;
}

void RegisterJoinsAndSplits(Registry& registry) {
  AddLayer(registry, "ops.Append", Append);
  AddLayer(registry, {"ops.ArraySplit", "ops.Dsplit", "ops.Hsplit", "ops.Split", "ops.Vsplit"},
           SplitOp);
  AddLayer(registry, {"ops.ColumnStack", "ops.Dstack", "ops.Hstack", "ops.Vstack"}, StackedByName);
  AddLayer(registry, "ops.Concatenate", [](LayerCall& call) {
    return Concatenated(call, PartsToJoin(call), call.setting("axis").integer(0));
  });
  AddLayer(registry, "ops.Meshgrid", Meshgrid);
  AddLayer(registry, "ops.Stack", [](LayerCall& call) {
    return call.Tf("Pack", PartsToJoin(call, Scalars::kWeak),
                   {{"axis", call.setting("axis").integer(0)}});
  });
  AddLayer(registry, "ops.Unstack", [](LayerCall& call) {
    return Unstacked(call, FirstOperand(call), call.setting("num"),
                     call.setting("axis").integer(0));
  });
}

}  // namespace tf2onnx::functions
