#include "onnx_ops/formulas/general_reductions.h"

#include <bit>

#include "ir/axes.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// Combines neighbours in pairs until one row is left, which takes log2(rows) rounds.
Values ReducedInPairs(Builder& outer, Values rows, const Values& first,
                      const Computation& reducer) {
  const Dim count = rows[0]->dim(0);
  for (size_t i = 0; i < rows.size(); ++i)
    rows[i] = outer.Concat({outer.Unsqueeze(first[i], {0}), rows[i]});
  const LoopBody round = [&](Builder& b, Value* /*iteration*/, const Values& carried) {
    Value* paired = b.Mul(b.Div(RowCount(b, carried[0]), 2), 2);
    Values arguments;
    for (const int64_t begin : {0, 1}) {
      for (Value* x : carried) {
        arguments.push_back(b.Slice(x, b.Vector({begin}), paired, {0}, b.Vector({2})));
        arguments.back() = b.Refine(arguments.back(), arguments[0]->type.shape);
      }
    }
    LoopStep step = {.carried = reducer.Apply(b, arguments)};
    for (size_t i = 0; i < carried.size(); ++i) {
      Value* rest = RowsBetween(b, carried[i], paired, b.Vector({kToTheEnd}));
      step.carried[i] = b.Concat({step.carried[i], rest});
    }
    if (!count.is_static()) step.goes_on = b.Less(1, RowCount(b, step.carried[0]));
    return step;
  };
  if (count.is_static()) {
    const int64_t rounds = std::bit_width(static_cast<uint64_t>(count.value()));
    rows = RepeatSteps(outer, outer.Vector({rounds}), rows, round, 2);
  } else {
    rows = BuildLoop(outer, {.carried = rows}, round);
  }
  for (Value*& x : rows) x = outer.Gather(x, outer.Scalar(DType::kInt64, 0));
  return rows;
}

// Combines the rows one by one, as XLA does on a CPU.
Values ReducedInTurn(Builder& outer, const Values& rows, const Values& first,
                     const Computation& reducer) {
  const LoopBody step = [&](Builder& b, Value* i, const Values& carried) {
    Values arguments = carried;
    for (Value* x : rows) arguments.push_back(b.Gather(x, i));
    return LoopStep{reducer.Apply(b, arguments)};
  };
  return RepeatSteps(outer, RowCount(outer, rows[0]), first, step, 2);
}

}  // namespace

Values GeneralReduce(Builder& b, const Values& operands, const Values& initial, const Ints& axes,
                     const Computation& reducer) {
  const Ints kept = Without(Iota(0, operands.at(0)->rank()), axes);
  const Ints order = Chained({NormalizeAxes(axes, operands[0]->rank()), kept});
  Values rows;
  Values first;
  for (size_t i = 0; i < operands.size(); ++i) {
    Value* x = b.Refine(operands[i], operands[0]->type.shape);
    rows.push_back(AsRows(b, order.empty() ? x : b.Transpose(x, order), std::ssize(axes)));
    first.push_back(kept.empty() ? initial.at(i) : b.Expand(initial.at(i), b.Sizes(x, kept)));
  }
  Values results = reducer.IsAssociativeChoice() ? ReducedInPairs(b, rows, first, reducer)
                                                 : ReducedInTurn(b, rows, first, reducer);
  for (Value*& result : results) result = b.Refine(result, Pick(operands[0]->dims(), kept));
  return results;
}

}  // namespace tf2onnx
