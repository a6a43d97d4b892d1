// ScatterND is only given distinct coordinates. ONNX leaves the result of repeated ones undefined,
// and ONNX Runtime's threads race over them even with a reduction.
#include "handlers/tensorflow/common/scattered_writes.h"

#include "absl/container/flat_hash_set.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

struct Spelling {
  const char* op;
  const char* reduction;
  // The first opset in which a scatter may have this reduction.
  int opset;
};

Spelling SpellingOf(Combiner combiner, DType dtype) {
  if (dtype == DType::kString) return {"StringConcat", "", kNewestOpset + 1};
  if (combiner == Combiner::kAdd) return {"Add", "add", 16};
  if (combiner == Combiner::kMul) return {"Mul", "mul", 16};
  return combiner == Combiner::kMax ? Spelling{"Max", "max", 18} : Spelling{"Min", "min", 18};
}

// Checks that the updates fit, and sets their rank if `x` and the coordinates determine it.
void CheckUpdates(Builder& b, const Value* x, const Writes& writes) {
  const Dim& indexed = writes.coordinates->dim(1);
  Shape fitting;
  if (x->has_rank() && indexed.is_static()) {
    if (indexed.value() > x->rank())
      FailInvalid("its indices are too long for ", ToString(x->type));
    fitting = Dims{writes.coordinates->dim(0)};
    fitting->insert(fitting->end(), x->dims().begin() + indexed.value(), x->dims().end());
  }
  if (x->dtype() != writes.updates->dtype() || !Compatible(fitting, writes.updates->type.shape)) {
    FailInvalid("its indices don't place ", ToString(writes.updates->type), " in ",
                ToString(x->type));
  }
  if (fitting) b.Refine(writes.updates, Dims(fitting->size()));
}

Writes Picked(Builder& b, const Writes& writes, Value* positions) {
  return {b.Gather(writes.coordinates, positions), b.Gather(writes.updates, positions),
          writes.repeats};
}

Value* OffsetsIn(Builder& b, Value* x, Value* coordinates) {
  return OffsetsOf(b, coordinates, IndexedSizes(b, x, coordinates));
}

// Combines the rows of each run into one. Each round combines neighbours in pairs, so it takes
// log2(longest run) rounds. Differences of running sums would leak errors between runs.
Value* CombineRuns(Builder& outer, Value* rows, Value* places, const char* op) {
  const auto has_pairs = [](Builder& b, Value* in_run) {
    return b.Less(0, b.Reduce("ReduceSum", in_run, {0}, false));
  };
  const LoopBody round = [&](Builder& b, Value* /*iteration*/, const Values& carried) {
    Value* is_second = b.Binary("Mod", carried[1], 2);
    Value* firsts = TruePositions(b, b.Equal(is_second, 0));
    Value* is_paired = b.Gather(b.Concat({is_second, b.Vector({0})}), b.Add(firsts, 1));
    Value* first = b.Gather(carried[0], firsts);
    Value* both = b.Op(op, {first, b.Gather(carried[0], b.Add(firsts, is_paired))});
    Value* joined = b.Where(PerRow(b, b.Cast(is_paired, DType::kBool), first), both, first);
    Value* halved = b.Div(b.Gather(carried[1], firsts), 2);
    return LoopStep{.carried = {joined, halved}, .goes_on = has_pairs(b, halved)};
  };
  return BuildLoop(outer, {.carried = {rows, places}, .condition = has_pairs(outer, places)},
                   round)[0];
}

// Merges all writes to the same point into one.
Writes WithoutRepeats(Builder& b, Value* x, const Writes& writes, Combiner combiner) {
  Value* offsets = OffsetsIn(b, x, writes.coordinates);
  Value* order = writes.repeats == Repeats::kAnywhere ? RisingOrder(b, offsets) : nullptr;
  const auto in_order = [&](Value* rows) { return order ? b.Gather(rows, order) : rows; };
  const Runs runs = RunsOf(b, in_order(offsets));
  if (combiner == Combiner::kReplace) {
    Value* ends = b.Slice(b.Concat({runs.starts, RowCount(b, offsets)}), 0, 1, kToTheEnd);
    Value* lasts = b.Sub(ends, 1);
    return Picked(b, writes, order ? b.Gather(order, lasts) : lasts);
  }
  return {
      b.Gather(in_order(writes.coordinates), runs.starts),
      CombineRuns(b, in_order(writes.updates), runs.places, SpellingOf(combiner, x->dtype()).op)};
}

Value* ScatterWithReduction(Builder& b, Value* x, const Writes& writes, const char* reduction) {
  Value* rows = x;
  if (!writes.coordinates->dim(1).Is(1)) {
    Value* count = b.Reduce("ReduceProd", IndexedSizes(b, x, writes.coordinates), {0}, true);
    rows = b.Reshape(x, b.Concat({count, RowShape(b, writes.updates)}));
  }
  Value* targets = b.Expand(PerRow(b, OffsetsIn(b, x, writes.coordinates), writes.updates),
                            b.ShapeOf(writes.updates));
  Value* y = b.Op("ScatterElements", {rows, targets, writes.updates},
                  {{"reduction", std::string(reduction)}});
  return rows == x ? y : b.Reshape(y, b.ShapeOf(x));
}

Value* Combined(NodeContext& node, Value* x, Writes writes, Combiner combiner) {
  Builder& b = node.builder();
  const Spelling spelling = SpellingOf(combiner, x->dtype());
  if (MayRepeat(writes)) {
    if (node.opset() >= spelling.opset) {
      return ScatterWithReduction(b, x, writes, spelling.reduction);
    }
    writes = WithoutRepeats(b, x, writes, combiner);
  }
  Value* before = b.Op("GatherND", {x, writes.coordinates});
  return b.Op("ScatterND", {x, writes.coordinates, b.Op(spelling.op, {before, writes.updates})});
}

}  // namespace

bool MayRepeat(const Writes& writes) {
  constexpr int64_t kMostCompared = 1 << 20;
  const Dim& count = writes.coordinates->dim(0);
  if (writes.repeats == Repeats::kNone || count.Is(0) || count.Is(1)) return false;
  const Tensor* known = writes.coordinates->constant();
  if (known == nullptr || known->size() > kMostCompared) return true;
  const Ints numbers = known->ToInts();
  const int64_t width = known->shape()[1];
  absl::flat_hash_set<Ints> seen;
  for (int64_t row = 0; row < count.value(); ++row) {
    const auto begin = numbers.begin() + row * width;
    if (!seen.emplace(begin, begin + width).second) return true;
  }
  return false;
}

Writes OnlyWhere(Builder& b, Value* flags, const Writes& writes) {
  return Picked(b, writes, TruePositions(b, flags));
}

Value* Scatter(NodeContext& node, Value* x, const Writes& writes, Combiner combiner) {
  Builder& b = node.builder();
  CheckUpdates(b, x, writes);
  if (writes.coordinates->dim(0).Is(0)) return x;
  if (combiner == Combiner::kReplace) {
    const Writes last = MayRepeat(writes) ? WithoutRepeats(b, x, writes, combiner) : writes;
    return b.Op("ScatterND", {x, last.coordinates, last.updates});
  }
  const DType wide = AccumulatorFor(x->dtype());
  Value* y = Combined(node, b.Cast(x, wide),
                      {writes.coordinates, b.Cast(writes.updates, wide), writes.repeats}, combiner);
  return b.Refine(b.Cast(y, x->dtype()), x->type.shape);
}

Value* Tally(NodeContext& node, Value* shape, Value* coordinates) {
  Builder& b = node.builder();
  Value* zeros = b.Expand(b.Scalar(DType::kInt64, 0), shape);
  if (node.opset() >= SpellingOf(Combiner::kAdd, DType::kInt64).opset) {
    Value* ones = b.Expand(b.Scalar(DType::kInt64, 1), RowCount(b, coordinates));
    return Scatter(node, zeros, {coordinates, ones}, Combiner::kAdd);
  }
  const UniqueElements points =
      FindUnique(b, OffsetsOf(b, coordinates, shape), UniqueOrder::kRising);
  return b.Op("ScatterND", {zeros, b.Gather(coordinates, points.firsts), points.counts});
}

// ONNX Runtime has no scatter reductions for the 16-bit floats.
DType AccumulatorFor(DType dtype) {
  if (dtype == DType::kBool) return DType::kInt32;
  return IsFloat(dtype) && SizeOf(dtype) < 4 ? DType::kFloat32 : dtype;
}

Value* BlankOf(Builder& b, DType dtype) {
  return dtype == DType::kString ? b.Constant(Tensor::FromStrings({}, {""})) : b.Scalar(dtype, 0);
}

}  // namespace tf2onnx
