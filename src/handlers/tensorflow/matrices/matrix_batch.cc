#include "handlers/tensorflow/matrices/matrix_batch.h"

#include <algorithm>

#include "ir/axes.h"
#include "onnx_ops/control_flow.h"

namespace tf2onnx {
namespace {

void RequireMatrices(const Value* x) {
  if (!IsFloat(x->dtype())) FailInvalid("it takes only floats");
  if (x->rank() < 2) FailInvalid("it takes matrices, not ", ToString(x->type));
}

Value* IsAnyEmpty(Builder& b, const Values& operands) {
  Value* is_empty = nullptr;
  for (Value* x : operands) {
    if (std::ranges::any_of(x->dims(), [](const Dim& dim) { return dim.Is(0); }))
      return b.Scalar(DType::kBool, 1);
    Value* has_none = b.Equal(b.Op("Size", {x}), 0);
    is_empty = is_empty != nullptr ? b.Or(is_empty, has_none) : has_none;
  }
  return is_empty;
}

}  // namespace

MatrixSizes::MatrixSizes(Builder& b, Value* x) {
  RequireMatrices(x);
  batch = b.Sizes(x, Iota(0, x->rank() - 2));
  rows = b.Sizes(x, {x->rank() - 2});
  columns = b.Sizes(x, {x->rank() - 1});
  shorter = x->dim(-2).SameAs(x->dim(-1)) ? rows : b.Min(rows, columns);
}

Value* AsSquare(Builder& b, Value* x) {
  RequireMatrices(x);
  const Dim known = BetterKnown(x->dim(-2), x->dim(-1));
  return b.RefineAxis(b.RefineAxis(x, -2, known), -1, known);
}

Values OnStacks(const NodeContext& node, const Values& operands,
                const std::vector<StackResult>& results, const StackAlgorithm& algorithm) {
  Builder& b = node.builder();
  Values shapes;
  shapes.reserve(results.size());
  for (const StackResult& result : results) {
    shapes.push_back(b.Concat({MatrixSizes(b, operands[0]).batch, b.Concat(result.sizes)}));
  }
  const Branch trivial = [&](Builder& in) {
    Values outputs;
    for (size_t i = 0; i < results.size(); ++i) {
      const Values& sizes = results[i].sizes;
      Value* fill = results[i].is_basis ? IdentityMatrix(in, sizes[0], sizes[1])
                                        : in.Scalar(DType::kFloat64, 0);
      outputs.push_back(in.Expand(in.Cast(fill, node.output_dtype(i)), shapes[i]));
    }
    return outputs;
  };
  const Branch computed = [&](Builder& in) {
    Values stacks;
    for (Value* x : operands) {
      const MatrixSizes sizes(in, x);
      Value* shape = in.Concat({in.Vector({-1}), sizes.rows, sizes.columns});
      Value* stack = x->rank() == 3 ? x : in.Reshape(x, shape);
      stacks.push_back(in.Cast(stack, DType::kFloat64));
    }
    Values outputs = algorithm(in, stacks);
    outputs.resize(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      outputs[i] = in.Reshape(in.Cast(outputs[i], node.output_dtype(i)), shapes[i]);
    }
    return outputs;
  };
  return BuildIf(b, IsAnyEmpty(b, operands), trivial, computed);
}

Value* DiagonalOffsets(Builder& b, Value* rows, Value* columns) {
  return b.Sub(b.Iota(columns), b.Unsqueeze(b.Iota(rows), {1}));
}

Value* IdentityMatrix(Builder& b, Value* rows, Value* columns) {
  return b.Cast(b.Equal(DiagonalOffsets(b, rows, columns), 0), DType::kFloat64);
}

Value* RowAt(Builder& b, Value* x, Value* k) { return b.Gather(x, b.Unsqueeze(k, {0}), 1); }

Value* ColumnAt(Builder& b, Value* x, Value* k) { return b.Gather(x, b.Unsqueeze(k, {0}), 2); }

Value* LargestMagnitude(Builder& b, Value* x, const Ints& axes) {
  return b.Reduce("ReduceMax", b.Op("Abs", {x}), axes, true);
}

}  // namespace tf2onnx
