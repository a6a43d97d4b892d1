// Sorting, searching and counting.

#include "handlers/keras/functions/ordering.h"

#include "base/limits.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "handlers/keras/functions/reductions.h"
#include "handlers/keras/functions/unary.h"
#include "handlers/tensorflow_step.h"
#include "ir/match.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx::functions {
namespace {

// From 3.9 on, -0 counts as less than 0.
Value* WithOrderedZeros(const LayerCall& call, Value* x) {
  if (!IsFloat(x->dtype()) || !call.version().IsAtLeast(3, 9) || MadeBy(x, "Softmax") != nullptr ||
      MadeBy(x, "Sigmoid") != nullptr)
    return x;
  Builder& b = call.builder();
  x = InWorkingPrecision(b, x);
  const double tiny = x->dtype() == DType::kFloat64 ? std::numeric_limits<double>::min()
                                                    : std::numeric_limits<float>::min();
  return b.Where(b.Less(b.Div(1, x), -LargestFinite(x->dtype())), -tiny, x);
}

Value* PositionOfExtreme(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  const bool is_max = call.op().ends_with("max");
  const bool skips_nan = call.op().starts_with("ops.Nan") && IsFloat(x->dtype());
  const Argument axis = call.setting("axis");
  const auto [values, along] = AlongOrFlat(b, x, axis);
  Value* keys = skips_nan ? NanReplaced(call, values, is_max ? -kInfinity : kInfinity) : values;
  Value* position =
      call.Tf(is_max ? "ArgMax" : "ArgMin",
              {WithOrderedZeros(call, keys), b.Scalar(DType::kInt64, along)}, {}, DType::kInt32);
  if (skips_nan)
    position = b.Where(Reducer{call, {along}}("All", NanMask(call, values)), -1, position);
  return call.setting("keepdims").flag() ? b.Unsqueeze(position, AxesOrAll(axis, x)) : position;
}

Value* SortOp(LayerCall& call) {
  if (call.op() == "ops.Argpartition") {
    if (!call.version().IsAtLeast(3, 16))
      FailUnsupported("before Keras 3.16 it sorts truncated values");
    call.Ignore({"kth"});
  }
  const auto [x, axis] = AlongOrFlat(call.builder(), FirstOperand(call), call.setting("axis"));
  const SortedElements sorted = SortAlong(call, x, axis);
  return call.op() == "ops.Sort" ? sorted.values : sorted.positions;
}

// `pick` gives the sorted values at whole positions.
template <typename Pick>
Value* ValueAtPosition(const LayerCall& call, const std::string& method, Value* position,
                       Pick pick) {
  Builder& b = call.builder();
  if (method == "nearest") return pick(call.Tf("Round", {position}));
  Value* floor = b.Op("Floor", {position});
  if (method == "lower") return pick(floor);
  Value* upper = pick(b.Op("Ceil", {position}));
  if (method == "higher") return upper;
  Value* lower = pick(floor);
  if (method == "midpoint") return b.Mul(b.Add(lower, upper), 0.5);
  Value* share = b.Cast(b.Sub(position, floor), lower->dtype());
  return b.Add(b.Mul(lower, b.Sub(1, share)), b.Mul(upper, share));
}

Value* Quantiles(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = AsFloat(call, FirstOperand(call));
  const bool skips_nan = call.op().starts_with("ops.Nan");
  Value* q = call.op().ends_with("edian") ? b.Scalar(DType::kFloat32, 0.5)
                                          : call.argument(1, "q").tensor();
  if (call.op().ends_with("ercentile")) q = b.Div(b.Cast(q, DType::kFloat32), 100);
  if (q->rank() > 1) FailUnsupported("its q must be a number or a vector");
  std::string method =
      call.setting("method").one_of({"linear", "lower", "higher", "midpoint", "nearest"});
  // Keras's node does not pass its method on.
  if (call.op() == "ops.Quantile") method = "linear";

  const Ints axes = AxesOrAll(call.setting("axis"), x);
  const Ints others = Without(Iota(0, x->rank()), axes);
  const int64_t last = std::ssize(others);
  Value* moved = b.Transpose(x, Chained({others, axes}));
  Value* rows =
      b.Reshape(moved, b.Concat({b.Sizes(x, others), SizeBetween(b, moved, last, x->rank())}));
  const Reducer per_row{call, {last}, true};
  Value* missing = NanMask(call, rows);
  Value* sorted = SortAlong(call, NanReplaced(call, rows, kInfinity), last).values;

  const DType exact = skips_nan && call.version().IsAtLeast(3, 16) ? x->dtype() : DType::kFloat64;
  Value* count = skips_nan ? per_row.CountNonzero(b.Not(missing), exact)
                           : b.Cast(b.Sizes(rows, {last}), exact);
  Value* highest = b.Max(b.Sub(count, 1), 0);
  Value* position = b.Min(b.Max(b.Mul(highest, b.Cast(AsVector(b, q), exact)), 0), highest);
  Value* result = ValueAtPosition(call, method, position, [&](Value* whole) {
    return b.Op(skips_nan ? "GatherElements" : "Gather", {sorted, b.Int64(whole)},
                {{"axis", last}});
  });
  result = b.Where(per_row(skips_nan ? "All" : "Any", missing), kNaN, result);
  if (call.setting("keepdims").flag()) result = b.Unsqueeze(result, axes);
  const int64_t rank = result->rank();
  return q->rank() == 0 ? b.Squeeze(result, {rank - 1})
                        : b.Transpose(result, Inverse(MovingLast(0, rank)));
}

Value* InsertionPoints(const LayerCall& call, Value* sequence, Value* x, bool right, DType dtype) {
  Builder& b = call.builder();
  Value* found = call.Tf(right ? "UpperBound" : "LowerBound",
                         {b.Unsqueeze(sequence, {0}), b.Unsqueeze(AsVector(b, x), {0})}, {}, dtype);
  return b.Reshape(found, b.ShapeOf(x));
}

Value* SearchSorted(LayerCall& call) {
  Value* sequence = call.argument(0, "sorted_sequence").tensor();
  if (sequence->rank() != 1) FailInvalid("its sorted_sequence must be a vector");
  return InsertionPoints(call, sequence, InTypeOf(call, call.argument(1, "values"), sequence),
                         Parameter(call, 2, "side").one_of({"left", "right"}) == "right",
                         DType::kInt32);
}

Value* Digitize(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  const Tensor* bins = call.argument(1, "bins").tensor(DType::kFloat64)->constant();
  if (bins == nullptr || bins->size() > kLongestIndexList)
    call.argument(1, "bins").Reject("constant");
  std::vector<float> boundaries;
  for (const double bin : bins->ToDoubles()) boundaries.push_back(static_cast<float>(bin));
  x = IsFloat(x->dtype()) ? InWorkingPrecision(b, x) : b.Int64(x);
  return call.Tf("Bucketize", {x}, {{"boundaries", boundaries}}, DType::kInt32);
}

Value* CountEachValue(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = b.Cast(FirstOperand(call), DType::kInt32);
  if (call.setting("sparse").flag()) FailUnsupported("sparse results are not supported");
  const Argument given = call.setting("weights");
  const DType dtype = given.is_none()
                          ? DType::kInt32
                          : ResultType(call, {call.argument(0, "x"), given}, Scalars::kStrong);
  Value* weights = given.is_none() ? b.Cast(b.Vector({}), dtype) : b.Cast(given.tensor(), dtype);
  Value* size =
      b.Max(CountToHold(b, b.Int64(AsVector(b, x))), call.setting("minlength").integer(0));
  return call.Tf("DenseBincount", {x, b.Cast(b.Reshape(size, Ints{}), DType::kInt32), weights}, {},
                 dtype);
}

Values HistogramOp(LayerCall& call) {
  Builder& b = call.builder();
  if (!call.version().IsAtLeast(3, 16))
    FailUnsupported("only Keras 3.16's way of binning is supported");
  Value* x = AsVector(b, AsFloat(call, FirstOperand(call)));
  const int64_t bins = call.setting("bins").integer(10);
  if (bins < 1 || bins > kLongestIndexList) call.setting("bins").Reject("a count");
  const std::vector<Argument> range = call.setting("range").items();
  const Reducer reduce{call, {0}};
  Value* low = range.size() == 2 ? InTypeOf(call, range[0], x) : reduce("Min", x);
  Value* high = range.size() == 2 ? InTypeOf(call, range[1], x) : reduce("Max", x);
  Value* margin = b.Mul(b.Cast(b.Equal(low, high), x->dtype()), 0.5);
  high = b.Add(high, margin);
  Value* edges = call.Tf("LinSpace", {b.Sub(low, margin), high, b.Scalar(DType::kInt64, bins + 1)});
  Value* slots =
      b.Where(b.Equal(x, high), bins, InsertionPoints(call, edges, x, true, DType::kInt64));
  Value* counts = call.Tf("UnsortedSegmentSum", {FilledLike(b, x, x->dtype(), 1), slots,
                                                 b.Scalar(DType::kInt64, bins + 2)});
  return {b.Slice(counts, 0, 1, bins + 1), edges};
}

Values UniqueOp(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  if (!call.setting("axis").is_none() && x->rank() != 1)
    FailUnsupported("it takes no axis of a matrix");
  Value* flat = AsVector(b, x);
  Values found = TensorFlowStep(call.node(), "UniqueWithCounts", {flat}, {},
                                {x->dtype(), DType::kInt32, DType::kInt32});
  Value* codes = found[1];
  found[1] = call.Tf("UnsortedSegmentMin", {b.Cast(RowNumbers(b, flat), DType::kInt32), codes,
                                            SizeAlong(b, found[0], 0)});
  if (call.setting("sorted").flag(true)) {
    Value* order = SortAlong(call, found[0], 0).positions;
    for (Value*& list : found) list = b.Gather(list, order);
    codes = b.Gather(call.Tf("InvertPermutation", {order}), codes);
  }
  const Values fills = {b.Scalar(x->dtype(), call.setting("fill_value").number(0)),
                        b.Scalar(DType::kInt32, 1), b.Scalar(DType::kInt32, 0)};
  if (const Argument size = call.setting("size"); !size.is_none()) {
    for (size_t i = 0; i < found.size(); ++i) {
      found[i] =
          b.Slice(b.Pad(found[i], b.Vector({0, CountIn(size)}), fills[i]), 0, 0, CountIn(size));
      b.RefineAxis(found[i], 0, CountIn(size));
    }
  }
  Values results = {found[0]};
  if (call.setting("return_index").flag()) results.push_back(found[1]);
  if (call.setting("return_inverse").flag()) results.push_back(b.Reshape(codes, b.ShapeOf(x)));
  if (call.setting("return_counts").flag()) results.push_back(found[2]);
  return results;
}

Value* IsInTopK(LayerCall& call) {
  Builder& b = call.builder();
  Value* targets = call.argument(0, "targets").tensor();
  Value* predictions = call.argument(1, "predictions").tensor();
  RequireRank(predictions, 2);
  Value* hits = Predicate(call, "InTopKV2",
                          {AsRows(b, predictions, predictions->rank() - 1), AsVector(b, targets),
                           InTypeOf(call, call.setting("k"), targets)});
  return b.Reshape(hits, b.ShapeOf(targets));
}

}  // namespace

Values LargestElements(const LayerCall& call, Value* x, Value* count) {
  return TensorFlowStep(call.node(), "TopKV2", {x, call.builder().Cast(count, DType::kInt32)}, {},
                        {x->dtype(), DType::kInt32});
}

SortedElements SortAlong(const LayerCall& call, Value* x, int64_t axis, bool descending) {
  Builder& b = call.builder();
  const Ints perm = MovingLast(axis, x->rank());
  const auto turned = [&](Value* keys) {
    if (descending) return keys;
    return IsFloat(keys->dtype()) ? b.Op("Neg", {keys}) : b.Sub(-1, keys);
  };
  const bool is_wide = IsFloat(x->dtype()) || x->dtype() == DType::kInt32;
  Value* keys = is_wide ? x : b.Int64(ToOrderable(b, x));
  const Values top = LargestElements(call, turned(b.Transpose(keys, perm)), SizeAlong(b, x, axis));
  Value* values = b.Cast(FromOrderable(b, turned(top[0]), x->dtype()), x->dtype());
  return {b.Transpose(values, Inverse(perm)), b.Transpose(top[1], Inverse(perm))};
}

void RegisterOrdering(Registry& registry) {
  AddLayer(registry, {"ops.Argmax", "ops.Argmin", "ops.Nanargmax", "ops.Nanargmin"},
           PositionOfExtreme);
  AddLayer(registry, {"ops.Argpartition", "ops.Argsort", "ops.Sort"}, SortOp);
  AddLayer(registry, "ops.Bincount", CountEachValue);
  registry.Limit("ops.Bincount", "not sparse");
  AddLayer(registry, "ops.Digitize", Digitize);
  AddLayer(registry, "ops.Histogram", HistogramOp);
  registry.Limit({"ops.Argpartition", "ops.Histogram"}, "files of Keras 3.16 and later");
  AddLayer(registry, "ops.InTopK", IsInTopK);
  AddLayer(registry,
           {"ops.Median", "ops.Nanmedian", "ops.Nanpercentile", "ops.Nanquantile", "ops.Percentile",
            "ops.Quantile"},
           Quantiles);
  AddLayer(registry, "ops.SearchSorted", SearchSorted);
  AddLayer(registry, "ops.TopK", [](LayerCall& call) {
    call.Ignore({"is_stable", "sorted"});
    return LargestElements(call, FirstOperand(call), call.setting("k").tensor());
  });
  registry.Limit("ops.TopK", "always sorted");
  AddLayer(registry, "ops.Unique", UniqueOp);
  registry.Limit("ops.Unique", "an axis only for a vector");
}

}  // namespace tf2onnx::functions
