#include "onnx_ops/formulas/masked_steps.h"

#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {

MaskedSteps::MaskedSteps(Builder& b, Value* mask, bool runs_backwards)
    : b_(b),
      mask_(mask),
      runs_backwards_(runs_backwards),
      counts_(b.Op("CumSum", {b.Int64(mask), b.Scalar(DType::kInt64, 0)})),
      lengths_(b.Reduce("ReduceSum", b.Int64(mask), {0}, false)) {}

Value* MaskedSteps::CountedFirst(Value* sequence) const {
  Value* times = b_.Unsqueeze(b_.Iota(b_.Sizes(counts_, {0})), {1});
  Value* places = b_.Where(mask_, b_.Sub(counts_, 1), b_.Add(b_.Sub(times, counts_), lengths_));
  Value* rows = AsRows(b_, sequence, 2);
  Value* targets = b_.Unsqueeze(AsRows(b_, RowsOf(places), 2), {1});
  return b_.Reshape(b_.Op("ScatterND", {rows, targets, rows}), b_.ShapeOf(sequence));
}

Values MaskedSteps::Run(RecurrentLayer layer) const {
  layer.lengths = lengths_;
  layer.runs_backwards = runs_backwards_;
  const Dim rows = layer.sequence->dim(1);
  if (rows.is_static() && !rows.Is(0)) return BuildRecurrent(b_, layer);
  // Lengths for no rows crash ONNX Runtime, so an empty batch gets a spare row.
  Value* batch = b_.Sizes(layer.sequence, {1});
  Value* none = b_.Vector({0});
  Value* spare = b_.Int64(b_.Equal(batch, 0));
  layer.sequence = PaddedFrom(b_, layer.sequence, 1, none, spare);
  layer.lengths = PaddedFrom(b_, lengths_, 0, none, spare);
  for (Value*& state : layer.initial) {
    if (state != nullptr) state = PaddedFrom(b_, b_.Refine(state, Dims(2)), 0, none, spare);
  }
  Values results = BuildRecurrent(b_, layer);
  for (Value*& result : results) {
    Dims shape = result->dims();
    const int64_t axis = result->rank() - 2;
    shape[axis] = rows;
    result = b_.Refine(b_.Slice(result, none, batch, {axis}), shape);
  }
  return results;
}

Value* MaskedSteps::ResultsOfAll(Value* results, Value* last_state, const Filling& filling) const {
  // Which result each step takes. The first is the one before any.
  Value* taken = counts_;
  if (filling.is_zeros) {
    taken = b_.Mul(counts_, b_.Int64(mask_));
  } else if (runs_backwards_) {
    Value* earlier = b_.Sub(counts_, b_.Int64(mask_));
    taken = b_.Where(b_.Less(earlier, lengths_), b_.Add(earlier, 1), 0);
  }
  Value* all = b_.Concat({b_.Unsqueeze(BeforeFirst(last_state, filling), {0}), results});
  return b_.Gather(AsRows(b_, all, 2), RowsOf(taken));
}

Value* MaskedSteps::ResultOfLast(Value* last_state, const Filling& filling) const {
  Value* has_result = filling.is_zeros
                          ? b_.Gather(mask_, b_.Scalar(DType::kInt64, runs_backwards_ ? 0 : -1))
                          : b_.Less(0, lengths_);
  return b_.Where(b_.Unsqueeze(has_result, {1}), last_state, BeforeFirst(last_state, filling));
}

Value* MaskedSteps::BeforeFirst(Value* last_state, const Filling& filling) const {
  if (filling.before_first != nullptr && !filling.is_zeros) return filling.before_first;
  return b_.Expand(b_.Scalar(last_state->dtype(), 0), b_.ShapeOf(last_state));
}

// For each element of `steps`, which is [time, batch], its row once those axes are one.
Value* MaskedSteps::RowsOf(Value* steps) const {
  Value* batch = b_.Sizes(steps, {1});
  return b_.Add(b_.Mul(steps, batch), b_.Iota(batch));
}

}  // namespace tf2onnx
