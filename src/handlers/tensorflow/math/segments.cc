// Reductions over the rows that share a segment id.

#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

struct Segments {
  Value* rows;
  Value* ids;
  Value* count;
  Repeats repeats;
};

// The initial value of a reduction. For floats, kMax starts from -float_bound and kMin from
// float_bound.
Value* StartOf(Builder& b, Combiner combiner, DType dtype, double float_bound) {
  if (combiner == Combiner::kAdd) return b.Scalar(dtype, 0);
  if (combiner == Combiner::kMul) return b.Scalar(dtype, 1);
  const bool lowest = combiner == Combiner::kMax;
  if (IsFloat(dtype)) return b.Scalar(dtype, lowest ? -float_bound : float_bound);
  if (!IsInteger(dtype)) FailInvalid("it can't order ", NameOf(dtype), " values");
  const uint64_t largest = ~uint64_t{0} >> (64 - 8 * SizeOf(dtype) + IsSigned(dtype));
  return b.Scalar(dtype, lowest ? ~largest : largest);
}

Value* GivenCount(NodeContext& node, int64_t input) {
  Value* count = node.builder().Reshape(node.builder().Int64(node.input(input)), Ints{1});
  if (ConstantScalar(count).value_or(0) < 0) FailInvalid("its number of segments is negative");
  return count;
}

// Segment* takes the rows of its data, and SparseSegment* those that its indices pick.
Segments SortedSegments(NodeContext& node) {
  Builder& b = node.builder();
  const bool picks = node.op().starts_with("Sparse");
  Value* rows = picks ? b.Gather(node.input(0), b.Int64(node.input_of_rank(1, 1))) : node.input(0);
  Value* ids = b.Int64(node.input_of_rank(picks ? 2 : 1, 1));
  Value* count = node.op().ends_with("WithNumSegments") ? GivenCount(node, 3) : CountToHold(b, ids);
  return {rows, ids, count, Repeats::kAdjacent};
}

// `start` is a scalar, or has a row for each segment.
Value* ReduceSegments(NodeContext& node, const Segments& segments, Combiner combiner,
                      Value* start) {
  Builder& b = node.builder();
  Value* x = b.Expand(start, b.Concat({segments.count, RowShape(b, segments.rows)}));
  return Scatter(node, x, {AsCoordinates(b, {segments.ids}), segments.rows, segments.repeats},
                 combiner);
}

Value* SizesOf(NodeContext& node, const Segments& segments) {
  Builder& b = node.builder();
  return PerRow(b, Tally(node, segments.count, AsCoordinates(b, {segments.ids})), segments.rows);
}

auto Sorted(Combiner combiner) {
  return [combiner](NodeContext& node) {
    Builder& b = node.builder();
    const Segments segments = SortedSegments(node);
    Value* start = StartOf(b, combiner, segments.rows->dtype(), kInfinity);
    if (combiner == Combiner::kMax || combiner == Combiner::kMin) {
      start = b.Where(b.Equal(SizesOf(node, segments), 0), 0, start);  // Empty segments give 0.
    }
    return ReduceSegments(node, segments, combiner, start);
  };
}

// Each segment's sum, divided by its number of rows or by the square root of that.
Value* Average(NodeContext& node) {
  Builder& b = node.builder();
  Segments segments = SortedSegments(node);
  const DType dtype = segments.rows->dtype();
  const DType wide = AccumulatorFor(dtype);
  segments.rows = b.Cast(segments.rows, wide);
  Value* divisor = b.Cast(b.Max(SizesOf(node, segments), 1), wide);
  if (node.op().starts_with("SparseSegmentSqrtN")) divisor = b.Op("Sqrt", {divisor});
  return b.Cast(b.Div(ReduceSegments(node, segments, Combiner::kAdd, b.Scalar(wide, 0)), divisor),
                dtype);
}

// Rows with a negative id go to one extra segment, which is then cut off.
auto Unsorted(Combiner combiner) {
  return [combiner](NodeContext& node) {
    Builder& b = node.builder();
    const int64_t id_axes = node.input(1)->rank();
    Value* rows = AsRows(b, node.input(0), id_axes);
    Value* ids = AsRows(b, b.Int64(node.input(1)), id_axes);
    Value* count = GivenCount(node, 2);
    // Only XLA has kernels for these, and it drops ids that are too large as well.
    if (node.op().ends_with("V2")) ids = b.Min(ids, count);
    const Segments segments = {rows, b.Where(b.Less(ids, 0), count, ids), b.Add(count, 1),
                               Repeats::kAnywhere};
    Value* start = StartOf(b, combiner, rows->dtype(), LargestFinite(rows->dtype()));
    Value* y = b.Slice(ReduceSegments(node, segments, combiner, start), 0, 0, -1);
    return b.RefineAxis(y, 0, ElementsOf(count)->at(0));
  };
}

}  // namespace

void RegisterSegments(Registry& registry) {
  registry.Add("SegmentSum", Sorted(Combiner::kAdd));
  registry.Add("SegmentMean", Average);
  registry.Add({"UnsortedSegmentSum", "SegmentSumV2"}, Unsorted(Combiner::kAdd));
  registry.Add("SegmentProd", Sorted(Combiner::kMul));
  registry.Add("SegmentMax", Sorted(Combiner::kMax));
  registry.Add("SegmentMin", Sorted(Combiner::kMin));
  registry.Add({"UnsortedSegmentProd", "SegmentProdV2"}, Unsorted(Combiner::kMul));
  registry.Add({"UnsortedSegmentMax", "SegmentMaxV2"}, Unsorted(Combiner::kMax));
  registry.Add({"UnsortedSegmentMin", "SegmentMinV2"}, Unsorted(Combiner::kMin));
  registry.Add({"SparseSegmentSum", "SparseSegmentSumWithNumSegments"}, Sorted(Combiner::kAdd));
  registry.Add({"SparseSegmentMean", "SparseSegmentMeanWithNumSegments", "SparseSegmentSqrtN",
                "SparseSegmentSqrtNWithNumSegments"},
               Average);
}

}  // namespace tf2onnx
