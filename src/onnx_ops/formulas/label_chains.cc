#include "onnx_ops/formulas/label_chains.h"

#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// Moves each row by some states, to later ones if `steps` is positive.
Value* MovedAlongChain(Builder& b, Value* x, int64_t steps, const Operand& fill) {
  const Ints pads = steps > 0 ? Ints{0, steps, 0, 0} : Ints{0, 0, 0, -steps};
  Value* padded = b.Pad(x, b.Vector(pads), b.Scalar(x->dtype(), fill));
  Value* moved = steps > 0 ? b.Slice(padded, 1, 0, -steps) : b.Slice(padded, 1, -steps, kToTheEnd);
  return b.Refine(moved, x->type.shape);
}

// Weights for each state, which are 0 for what is allowed.
struct ChainWeights {
  ChainWeights(Builder& b, const LabelChains& chains) {
    const auto unless = [&](Value* is_allowed, double weight) {
      return b.Where(is_allowed, b.Scalar(chains.emissions->dtype(), 0), weight);
    };
    Value* shape = b.ShapeOf(chains.classes);
    Value* states = b.Iota(b.Sizes(chains.classes, {1}));
    Value* is_blank = b.Equal(b.Binary("Mod", states, 2), 0);
    Value* may_skip = b.Not(is_blank);
    if (chains.labels_last) {
      Value* repeats = b.Equal(chains.classes, MovedAlongChain(b, chains.classes, 2, -1));
      may_skip = b.And(may_skip, b.Not(repeats));
    }
    stay = unless(b.Or(is_blank, b.Scalar(DType::kBool, int{chains.labels_last})), -kInfinity);
    skip = unless(may_skip, -kInfinity);
    start = b.Refine(b.Expand(unless(b.Equal(states, 0), -kInfinity), shape),
                     chains.classes->type.shape);
    Value* left = b.Sub(b.Unsqueeze(b.Mul(chains.label_counts, 2), {1}), states);
    end = b.Refine(unless(b.Or(b.Equal(left, 0), b.Equal(left, 1)), chains.unfinished),
                   chains.classes->type.shape);
  }

  Value* stay;
  // To arrive from two states back.
  Value* skip;
  // Before the first frame, and after the last.
  Value* start;
  Value* end;
};

Value* IsFrameOf(Builder& b, const LabelChains& chains, Value* time) {
  return b.Less(time, b.Unsqueeze(chains.frame_counts, {1}));
}

// The probability of reaching each state: in the end, and after each frame.
Values SweepForward(Builder& outer, const LabelChains& chains, const ChainWeights& weights) {
  const LoopBody frame = [&](Builder& b, Value* time, const Values& carried) {
    Value* before = carried[0];
    Value* sum =
        SumOfLogged(b, b.Add(before, weights.stay), MovedAlongChain(b, before, 1, -kInfinity));
    sum = SumOfLogged(b, sum, b.Add(MovedAlongChain(b, before, 2, -kInfinity), weights.skip));
    Value* after =
        b.Where(IsFrameOf(b, chains, time), b.Add(sum, b.Gather(chains.emissions, time)), before);
    return LoopStep{.carried = {b.Refine(after, before->type.shape)}, .stacked = {after}};
  };
  return BuildLoop(
      outer, {.trip_count = RowCount(outer, chains.emissions), .carried = {weights.start}}, frame);
}

// The probability of finishing from each state after each frame.
Value* SweepBackward(Builder& outer, const LabelChains& chains, const ChainWeights& weights) {
  Value* frames = SizeAlong(outer, chains.emissions, 0);
  const LoopBody frame = [&](Builder& b, Value* iteration, const Values& carried) {
    Value* time = b.Sub(b.Sub(frames, 1), iteration);
    Value* after = b.Add(carried[0], b.Gather(chains.emissions, time));
    Value* sum =
        SumOfLogged(b, b.Add(after, weights.stay), MovedAlongChain(b, after, -1, -kInfinity));
    sum = SumOfLogged(b, sum, MovedAlongChain(b, b.Add(after, weights.skip), -2, -kInfinity));
    Value* before = b.Where(IsFrameOf(b, chains, time), sum, carried[0]);
    return LoopStep{.carried = {b.Refine(before, carried[0]->type.shape)}, .stacked = {carried[0]}};
  };
  return Reversed(
      outer, BuildLoop(outer, {.trip_count = frames, .carried = {weights.end}}, frame)[1], {0});
}

Value* SumOverStates(Builder& b, Value* x) {
  Value* largest = b.Max(b.Reduce("ReduceMax", x, {1}, true), -LargestFinite(x->dtype()));
  // The runtime's Exp of -infinity may be above 0.
  Value* terms = b.Where(b.Less(-kInfinity, x), b.Op("Exp", {b.Sub(x, largest)}), 0);
  return b.Add(b.Op("Log", {b.Reduce("ReduceSum", terms, {1}, false)}), b.Squeeze(largest, {1}));
}

}  // namespace

Value* SumOfLogged(Builder& b, Value* x, Value* y) {
  Value* larger = b.Max(x, y);
  Value* gap = b.Sub(b.Min(x, y), b.Max(larger, -LargestFinite(x->dtype())));
  return b.Add(larger, b.Op("Log", {b.Add(b.Op("Exp", {gap}), 1)}));
}

Value* ChainLikelihoods(Builder& b, const LabelChains& chains) {
  const ChainWeights weights(b, chains);
  return SumOverStates(b, b.Add(SweepForward(b, chains, weights)[0], weights.end));
}

ChainVisits VisitsOfChains(Builder& b, const LabelChains& chains) {
  const ChainWeights weights(b, chains);
  const Values reached = SweepForward(b, chains, weights);
  Value* visits = b.Add(reached[1], SweepBackward(b, chains, weights));
  return {SumOverStates(b, b.Add(reached[0], weights.end)),
          b.Refine(visits, chains.emissions->type.shape)};
}

}  // namespace tf2onnx
