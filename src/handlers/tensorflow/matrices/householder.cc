#include "handlers/tensorflow/matrices/householder.h"

#include "handlers/tensorflow/matrices/matrix_batch.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

Value* Reflected(Builder& b, Value* x, Value* normal) {
  Value* along = b.Op("MatMul", {SwapLastAxes(b, normal), x});
  return b.Refine(b.Sub(x, b.Mul(normal, along)), x->type.shape);
}

}  // namespace

Householder::Householder(Builder& b, Value* x, double negligible) : b_(b) {
  const MatrixSizes sizes(b, x);
  Value* rows = b.Unsqueeze(b.Iota(sizes.rows), {1});
  const LoopBody step = [&](Builder& in, Value* k, const Values& carried) {
    Value* column = ColumnAt(in, carried[0], k);
    Value* head = RowAt(in, column, k);
    Value* tail = in.Where(in.Less(k, rows), column, 0);
    Value* squares = in.Reduce("ReduceSum", in.Mul(tail, tail), {1}, true);
    Value* length = in.Op("Sqrt", {in.Add(in.Mul(head, head), squares)});
    length = in.Where(in.Less(head, 0), in.Op("Neg", {length}), length);
    Value* moved = in.Add(head, length);
    Value* normal =
        in.Div(in.Where(in.Equal(rows, k), moved, tail), in.Op("Sqrt", {in.Mul(length, moved)}));
    normal = in.Where(in.Binary("LessOrEqual", squares, negligible), 0, normal);
    return LoopStep{{Reflected(in, carried[0], normal)}, {normal}};
  };
  const Values results = BuildLoop(b, {.trip_count = sizes.shorter, .carried = {x}}, step);
  reflected_ = results[0];
  normals_ = results[1];
}

Value* Householder::Q(Value* columns) const {
  const MatrixSizes sizes(b_, reflected_);
  Value* last = b_.Sub(b_.Squeeze(sizes.shorter, {0}), 1);
  const LoopBody step = [&](Builder& in, Value* i, const Values& carried) {
    return LoopStep{{Reflected(in, carried[0], in.Gather(normals_, in.Sub(last, i)))}};
  };
  Value* identity = b_.Expand(IdentityMatrix(b_, sizes.rows, columns),
                              b_.Concat({sizes.batch, sizes.rows, columns}));
  return BuildLoop(b_, {.trip_count = sizes.shorter, .carried = {identity}}, step)[0];
}

Value* Householder::R(Value* rows) const {
  Value* offsets = DiagonalOffsets(b_, rows, MatrixSizes(b_, reflected_).columns);
  return b_.Where(b_.Less(offsets, 0), 0, b_.Slice(reflected_, b_.Vector({0}), rows, {1}));
}

}  // namespace tf2onnx
