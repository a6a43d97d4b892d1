#include "onnx_ops/formulas/contractions.h"

#include "ir/axes.h"

namespace tf2onnx {
namespace {

Value* SizesOf(Builder& b, const Labelled& x, const Ints& labels) {
  return b.Sizes(x.value, x.AxesOf(labels));
}

Value* AsMatrices(Builder& b, const Labelled& x, const Ints& batch, const Ints& rows,
                  const Ints& columns) {
  Values sizes = {SizesOf(b, x, batch), b.Vector({1}), b.Vector({1})};
  for (const int64_t label : rows) sizes[1] = b.Mul(sizes[1], SizesOf(b, x, {label}));
  for (const int64_t label : columns) sizes[2] = b.Mul(sizes[2], SizesOf(b, x, {label}));
  return b.Reshape(x.InOrder(b, Chained({batch, rows, columns})), b.Concat(sizes));
}

}  // namespace

Labelled SummedTo(Builder& b, const Labelled& x, const Ints& kept) {
  return {b.Reduce("ReduceSum", x.value, x.AxesOf(Without(x.labels, kept)), false),
          Common(x.labels, kept)};
}

Labelled Contracted(Builder& b, Labelled left, Labelled right, const Ints& result,
                    Value* (*multiply)(Builder&, Value*, Value*)) {
  left = SummedTo(b, left, Chained({right.labels, result}));
  right = SummedTo(b, right, Chained({left.labels, result}));
  const Ints shared = Common(left.labels, right.labels);
  const Ints batch = Common(shared, result);
  const Ints inner = Without(shared, result);
  const Ints rows = Without(left.labels, shared);
  const Ints columns = Without(right.labels, shared);
  if (multiply == nullptr)
    multiply = [](Builder& in, Value* x, Value* y) { return in.Op("MatMul", {x, y}); };
  Value* product = multiply(b, AsMatrices(b, left, batch, rows, inner),
                            AsMatrices(b, right, batch, inner, columns));
  Value* shape = b.Concat({b.Sizes(product, Iota(0, std::ssize(batch))), SizesOf(b, left, rows),
                           SizesOf(b, right, columns)});
  return {b.Reshape(product, shape), Chained({batch, rows, columns})};
}

}  // namespace tf2onnx
