// Reading and writing at positions.

#include "handlers/keras/functions/indexing.h"

#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/reductions.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx::functions {
namespace {

// Collects the operands and the masks of a StridedSlice.
class Subscripts {
 public:
  explicit Subscripts(const LayerCall& call) : call_(call) {}

  void Add(const Argument& index) {
    constexpr size_t kBitsOfAMask = 62;
    if (begins_.size() == kBitsOfAMask) FailInvalid("it has too many indices");
    Builder& b = call_.builder();
    if (index.is_slice()) {
      const std::vector<Argument> bounds = index.items();
      if (bounds[0].is_none()) Mark("begin_mask");
      if (bounds[1].is_none()) Mark("end_mask");
      Push(Bound(bounds[0], 0), Bound(bounds[1], 0), Bound(bounds[2], 1));
    } else if (index.is_none() || index.is_ellipsis()) {
      Mark(index.is_none() ? "new_axis_mask" : "ellipsis_mask");
      Push(b.Vector({0}), b.Vector({0}), b.Vector({1}));
    } else {
      Mark("shrink_axis_mask");
      Push(Bound(index, 0), b.Add(Bound(index, 0), 1), b.Vector({1}));
    }
  }

  Value* Apply(Value* x) const {
    Builder& b = call_.builder();
    if (begins_.empty()) return x;
    return call_.Tf("StridedSlice", {x, b.Concat(begins_), b.Concat(ends_), b.Concat(steps_)},
                    masks_);
  }

 private:
  Value* Bound(const Argument& bound, int64_t fallback) const {
    Builder& b = call_.builder();
    if (bound.is_none()) return b.Vector({fallback});
    Value* value = bound.tensor(DType::kInt64);
    if (!IsInteger(value->dtype()) || value->rank() != 0)
      bound.Reject("made of slices and scalars");
    return b.Unsqueeze(b.Int64(value), {0});
  }

  void Mark(const char* mask) {
    masks_.Set(
        mask, masks_.GetOr<int64_t>(mask, 0) + static_cast<int64_t>(uint64_t{1} << begins_.size()));
  }

  void Push(Value* begin, Value* end, Value* step) {
    begins_.push_back(begin);
    ends_.push_back(end);
    steps_.push_back(step);
  }

  const LayerCall& call_;
  Values begins_;
  Values ends_;
  Values steps_;
  Attributes masks_;
};

// Opsets below 11 take no negative positions.
Value* PositionsFromTheFront(LayerCall& call, Value* x, int64_t axis) {
  Builder& b = call.builder();
  Value* positions = b.Int64(call.argument(1, "indices").tensor());
  return call.node().opset() >= 11 ? positions : Wrapped(b, positions, SizeAlong(b, x, axis));
}

Value* Take(LayerCall& call) {
  const auto [x, axis] = AlongOrFlat(call.builder(), FirstOperand(call), call.setting("axis"));
  return call.builder().Gather(x, PositionsFromTheFront(call, x, axis), axis);
}

Value* TakeAlongAxis(LayerCall& call) {
  Builder& b = call.builder();
  const auto [x, axis] = AlongOrFlat(b, FirstOperand(call), call.setting("axis"));
  Value* positions = PositionsFromTheFront(call, x, axis);
  if (positions->rank() != x->rank()) FailInvalid("its indices must have the rank of its input");
  const auto broadcast = [&b, axis](Value* value, Value* other) {
    Values sizes;
    for (int64_t i = 0; i < value->rank(); ++i) {
      const bool may_grow = i != axis && !value->dim(i).SameAs(other->dim(i));
      sizes.push_back(may_grow ? b.Sizes(other, {i}) : b.Vector({1}));
    }
    return b.Expand(value, b.Concat(sizes));
  };
  return b.Op("GatherElements", {broadcast(x, positions), broadcast(positions, x)},
              {{"axis", axis}});
}

Value* ScatterInto(LayerCall& call) {
  static const std::map<std::string, const char*> kTwins = {{"set", "TensorScatterUpdate"},
                                                            {"add", "TensorScatterAdd"},
                                                            {"max", "TensorScatterMax"},
                                                            {"min", "TensorScatterMin"}};
  Value* x = call.argument(0, "inputs").tensor();
  return call.Tf(
      kTwins.at(call.setting("reduction").one_of({"set", "add", "max", "min"})),
      {x, call.argument(1, "indices").tensor(), InTypeOf(call, call.argument(2, "updates"), x)});
}

Value* ScatterIntoZeros(LayerCall& call) {
  Value* values = call.argument(1, "values").tensor();
  return call.Tf("ScatterNd",
                 {call.builder().Int64(call.argument(0, "indices").tensor()), values,
                  IndexVector(call, Parameter(call, 2, "shape"))},
                 {}, values->dtype());
}

// As in XLA, a start is moved so that the updates fit.
Value* SliceUpdate(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = call.argument(0, "inputs").tensor();
  Value* updates = InTypeOf(call, call.argument(2, "updates"), x);
  if (updates->rank() != x->rank()) FailInvalid("its updates must have the rank of its input");
  Value* room = b.Sub(b.ShapeOf(x), b.ShapeOf(updates));
  Value* starts = b.Min(b.Max(IndexVector(call, call.argument(1, "start_indices")), 0), room);
  Value* pads = b.Concat({starts, b.Sub(room, starts)});
  Value* is_inside = b.Less(0, b.Pad(FilledLike(b, updates, DType::kFloat32, 1), pads));
  return b.Refine(b.Where(is_inside, b.Pad(updates, pads), x), x->type.shape);
}

Value* OneHotOf(LayerCall& call, Value* x, DType dtype) {
  Builder& b = call.builder();
  if (call.setting("sparse").flag()) FailUnsupported("sparse results are not supported");
  if (!IsNumberOrBool(dtype)) call.setting("dtype").Reject("a type of numbers");
  const int64_t axis = NormalizeAxis(call.setting("axis").integer(-1), x->rank() + 1);
  return call.Tf("OneHot",
                 {b.Int64(x), b.Scalar(DType::kInt32, CountIn(call.setting("num_classes"))),
                  b.Scalar(dtype, 1), b.Scalar(dtype, 0)},
                 {{"axis", axis}}, dtype);
}

Value* HotEncoded(LayerCall& call) {
  Value* x = FirstOperand(call);
  Value* hot = OneHotOf(call, x, call.setting("dtype").dtype(DType::kFloat32));
  return call.op() == "ops.OneHot" ? hot : Reducer{call, {x->rank() > 1 ? 1 : 0}}("Max", hot);
}

Values UnravelIndex(LayerCall& call) {
  Builder& b = call.builder();
  Value* rest = call.argument(0, "indices").tensor();
  Ints sizes = call.setting("shape").integers();
  if (std::ssize(sizes) > kMaxRank || std::ranges::any_of(sizes, [](int64_t n) { return n < 1; }))
    call.setting("shape").Reject("a shape");
  // Before 3.16, Keras takes the sizes in the wrong order unless the indices are a vector.
  if (rest->rank() == 1 || call.version().IsAtLeast(3, 16)) std::ranges::reverse(sizes);
  Values coordinates;
  for (const int64_t size : sizes) {
    const Values operands = {rest, b.Scalar(rest->dtype(), size)};
    coordinates.insert(coordinates.begin(), call.Tf("FloorMod", operands));
    rest = call.Tf("FloorDiv", operands);
  }
  return coordinates;
}

}  // namespace

Value* Subscripted(const LayerCall& call, Value* x, const Argument& key) {
  if (key.is_tensor() && key.tensor()->dtype() == DType::kBool)
    return SelectedByMask(call, x, key.tensor(), 0);
  Subscripts subscripts(call);
  for (const Argument& index : key.is_sequence() ? key.items() : std::vector{key})
    subscripts.Add(index);
  return subscripts.Apply(x);
}

Value* SelectedByMask(const LayerCall& call, Value* x, Value* mask, int64_t axis) {
  Builder& b = call.builder();
  RequireRank(mask, 1);
  const int64_t end = axis + mask->rank();
  RequireRank(x, end);
  Value* merged =
      mask->rank() == 1
          ? x
          : b.Reshape(x, b.Concat({b.Sizes(x, Iota(0, axis)), SizeBetween(b, x, axis, end),
                                   b.Sizes(x, Iota(end, x->rank()))}));
  return b.Gather(merged, TruePositions(b, AsVector(b, CastTo(call, mask, DType::kBool))), axis);
}

Values NonzeroPositions(const LayerCall& call, Value* x) {
  Builder& b = call.builder();
  Value* points = call.Tf("Where", {CastTo(call, x, DType::kBool)}, {}, DType::kInt64);
  Values columns;
  for (int64_t i = 0; i < x->rank(); ++i)
    columns.push_back(b.Cast(ColumnOf(b, points, i), DType::kInt32));
  return columns;
}

void RegisterIndexing(Registry& registry) {
  AddLayer(registry, "ops.GetItem", [](LayerCall& call) {
    return Subscripted(call, FirstOperand(call), call.argument(1, "key"));
  });
  AddLayer(registry, {"ops.MultiHot", "ops.OneHot"}, HotEncoded);
  registry.Limit({"ops.MultiHot", "ops.OneHot"}, "not sparse");
  AddLayer(registry, "ops.Nonzero",
           [](LayerCall& call) { return NonzeroPositions(call, FirstOperand(call)); });
  AddLayer(registry, "ops.Scatter", ScatterIntoZeros);
  AddLayer(registry, "ops.ScatterUpdate", ScatterInto);
  registry.Limit("ops.ScatterUpdate", "no reduction 'mul'");
  AddLayer(registry, "ops.Slice", [](LayerCall& call) {
    return call.Tf("Slice", {call.argument(0, "inputs").tensor(),
                             IndexVector(call, call.argument(1, "start_indices")),
                             IndexVector(call, Parameter(call, 2, "shape"))});
  });
  AddLayer(registry, "ops.SliceUpdate", SliceUpdate);
  AddLayer(registry, "ops.Take", Take);
  AddLayer(registry, "ops.TakeAlongAxis", TakeAlongAxis);
  AddLayer(registry, "ops.UnravelIndex", UnravelIndex);
}

}  // namespace tf2onnx::functions
