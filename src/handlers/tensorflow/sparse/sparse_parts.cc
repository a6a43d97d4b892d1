// Joining sparse tensors, and cutting them into parts.
#include "base/limits.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/sparse/sparse_tensors.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

Values SparseConcat(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t count = node.input_count() / 3;
  const Sparse first = SparseInput(node, 0, count);
  int64_t axis = node.attr<int64_t>("concat_dim");
  if (first.shape->dim(0).is_static()) axis = NormalizeAxis(axis, first.shape->dim(0).value());
  Value* marks = AxisMarks(b, first, b.Vector({axis}));
  Values coordinates = {first.coordinates};
  Values values = {first.values};
  Value* shape = first.shape;
  for (int64_t i = 1; i < count; ++i) {
    const Sparse part = SparseInput(node, i, count);
    coordinates.push_back(b.Add(part.coordinates, b.Mul(shape, marks)));
    values.push_back(part.values);
    shape = b.Add(shape, b.Mul(part.shape, marks));
  }
  const Sparse joined = {b.Concat(coordinates), b.Concat(values), shape};
  const Sparse y = EntriesAt(b, joined, LexicalOrder(b, joined.coordinates));
  return {y.coordinates, y.values, y.shape};
}

Values SparseSlice(NodeContext& node) {
  Builder& b = node.builder();
  const Sparse x = SparseInput(node);
  Value* start = b.Int64(node.input_of_rank(3, 1));
  Value* size = b.Int64(node.input_of_rank(4, 1));
  Value* moved = b.Sub(x.coordinates, start);
  Value* is_outside = b.Not(b.And(b.Less(-1, moved), b.Less(moved, size)));
  Value* kept =
      TruePositions(b, b.Equal(b.Reduce("ReduceSum", b.Int64(is_outside), {1}, false), 0));
  Value* rest = b.Sub(x.shape, start);
  return {b.Gather(moved, kept), b.Gather(x.values, kept),
          b.Where(b.Less(size, rest), size, b.Where(b.Less(rest, 0), 0, rest))};
}

// Where the axis does not divide evenly, the first parts are longer by 1.
Values SparseSplit(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t count = node.output_count() / 3;
  if (count < 1) FailInvalid("it has no parts");
  if (count > kMostUnrolledSteps) FailUnsupported("it has over ", kMostUnrolledSteps, " parts");
  const Sparse x = SparseInput(node, 1);
  Value* axis = b.Int64(node.scalar_input(0));
  Value* marks = AxisMarks(b, x, axis);
  Value* length = b.Gather(x.shape, axis);
  Value* shorter = b.Div(length, count);
  Value* longer_count = b.Sub(length, b.Mul(shorter, count));
  Value* along = b.Gather(x.coordinates, axis, 1);
  // TensorFlow rejects parts of length 0. Here they must only not divide by 0.
  Value* parts = b.Max(b.Div(along, b.Add(shorter, 1)),
                       b.Div(b.Sub(along, longer_count), b.Where(b.Less(shorter, 1), 1, shorter)));
  Value* origins = b.Add(b.Mul(parts, shorter), b.Min(parts, longer_count));
  const Sparse moved = {b.Sub(x.coordinates, b.Mul(AsCoordinates(b, {origins}), marks)), x.values,
                        b.Mul(x.shape, b.Sub(1, marks))};
  const Sparse y = EntriesAt(b, moved, RisingOrder(b, parts));
  Value* bounds = SplitsOf(b, Tally(node, b.Vector({count}), AsCoordinates(b, {parts})));
  Values results(3 * count);
  for (int64_t i = 0; i < count; ++i) {
    Value* begin = b.Gather(bounds, b.Vector({i}));
    Value* end = b.Gather(bounds, b.Vector({i + 1}));
    results[i] = RowsBetween(b, y.coordinates, begin, end);
    results[count + i] = RowsBetween(b, y.values, begin, end);
    results[2 * count + i] =
        b.Add(y.shape, b.Mul(marks, b.Add(shorter, b.Int64(b.Less(i, longer_count)))));
  }
  return results;
}

}  // namespace

void RegisterSparseParts(Registry& registry) {
  registry.Add("SparseConcat", SparseConcat);
  registry.Add("SparseSlice", SparseSlice);
  registry.Add("SparseSplit", SparseSplit);
  registry.Limit("SparseSplit", "at most 1024 parts");
}

}  // namespace tf2onnx
