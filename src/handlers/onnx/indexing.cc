// Every gather and scatter becomes one of whole rows, which both targets have for every type.
#include "handlers/onnx/arguments.h"
#include "handlers/onnx/known_scatters.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/opaque_ops.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// Merges the first `axes` axes of x into one.
Value* Rows(Builder& b, Value* x, int64_t axes) {
  return b.Reshape(x, b.Concat({SizeBetween(b, x, 0, axes), b.Sizes(x, Iota(axes, x->rank()))}));
}

// The row numbers, in Rows(), of the points with these coordinates. A null coordinate stands for
// each element's own position along that axis of `like`.
Value* RowsAt(Builder& b, Value* x, const Values& coordinates, Value* like) {
  Value* rows = b.Scalar(DType::kInt64, 0);
  for (int64_t axis = 0; axis < std::ssize(coordinates); ++axis) {
    Value* size = SizeAlong(b, x, axis);
    Value* coordinate = coordinates[axis] != nullptr
                            ? Wrapped(b, b.Int64(coordinates[axis]), size)
                            : Along(b, b.Iota(SizeAlong(b, like, axis)), axis, like->rank());
    rows = b.Add(b.Mul(rows, size), coordinate);
  }
  return b.Refine(rows, like->dims());
}

Value* ElementRows(const NodeContext& node) {
  Value* x = node.input(0);
  if (node.input(1)->rank() != x->rank()) FailInvalid("its indices and its data differ in rank");
  Values coordinates(x->rank());
  coordinates[node.axis()] = node.input(1);
  return RowsAt(node.builder(), x, coordinates, node.input(1));
}

// The row numbers that GatherND or ScatterND addresses, and how many axes make up a row number.
std::pair<Value*, int64_t> IndexedRows(const NodeContext& node) {
  Builder& b = node.builder();
  Value* indices = node.input(1);
  const int64_t batch = node.attr_or<int64_t>("batch_dims", 0);
  if (!indices->dim(-1).is_static())
    Fail(ErrorKind::kNotStatic, "the length of an index must be known");
  const int64_t length = indices->dim(-1).value();
  if (batch < 0 || batch >= indices->rank() || length < 0 || length > node.input(0)->rank() - batch)
    FailInvalid(ToString(indices->type), " can't index ", ToString(node.input(0)->type));
  Values coordinates(batch);
  if (length == 0) {
    if (node.op() == "GatherND") FailInvalid("its indices are empty");
    Value* shape = b.Sizes(indices, Iota(0, indices->rank() - 1));
    return {b.Expand(b.Scalar(DType::kInt64, 0), shape), 0};
  }
  for (int64_t i = 0; i < length; ++i)
    coordinates.push_back(b.Gather(indices, b.Scalar(DType::kInt64, i), indices->rank() - 1));
  return {RowsAt(b, node.input(0), coordinates, coordinates.back()), batch + length};
}

Value* Gather(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  // Counted from the end of a free axis, one index would have to be computed at run time.
  const std::optional<Ints> known = ConstantInts(node.input(1));
  if (known && node.input(1)->rank() == 0 && known->at(0) < 0 && known->at(0) > -INT32_MAX / 2 &&
      !x->dim(node.axis()).is_static()) {
    const int64_t place = known->at(0);
    Value* part = b.Slice(x, node.axis(), place, place == -1 ? kToTheEnd : place + 1);
    return b.Squeeze(b.RefineAxis(part, node.axis(), 1), {node.axis()});
  }
  return b.Gather(x, Wrapped(b, node.input(1), SizeAlong(b, x, node.axis())), node.axis());
}

Value* GatherElements(NodeContext& node) {
  return node.builder().Gather(AsVector(node.builder(), node.input(0)), ElementRows(node));
}

Value* GatherNd(NodeContext& node) {
  const auto [rows, axes] = IndexedRows(node);
  return node.builder().Gather(Rows(node.builder(), node.input(0), axes), rows);
}

// Integers are rounded down. Their sum might overflow, so each is divided first.
Value* MeansOfRows(Builder& b, Value* rows, Value* segments,
                   const std::function<Value*(Value*)>& sum) {
  const DType dtype = rows->dtype();
  if (!IsFloat(dtype) && !IsInteger(dtype)) FailInvalid("it can't average ", NameOf(dtype));
  if (SizeOf(dtype) < 4) rows = b.Cast(rows, DType::kInt32);
  Value* counts = sum(b.Expand(b.Scalar(rows->dtype(), 1), b.ShapeOf(rows)));
  if (IsFloat(dtype)) return b.Div(sum(rows), counts);
  Value* divisors = b.Gather(counts, segments);
  Value* shares = b.Div(rows, divisors);
  Value* rest = sum(b.Sub(rows, b.Mul(shares, divisors)));
  rest = b.Sub(rest, b.Binary("Mod", rest, counts));
  return b.Cast(b.Add(sum(shares), b.Div(rest, counts)), dtype);
}

// Reduces the updates of each row as a segment. The old row joins them, so no segment is empty.
Value* Scattered(const NodeContext& node, Value* places, int64_t axes) {
  Builder& b = node.builder();
  if (node.input(2)->rank() != places->rank() + node.input(0)->rank() - axes)
    FailInvalid("its updates don't fit its indices");
  Value* old = Rows(b, node.input(0), axes);
  Value* updates = Rows(b, node.input(2), places->rank());
  const std::string reduction = node.attr_or<std::string>("reduction", "none");
  if (Value* known = ScatteredToKnownRows(b, old, places, updates, reduction))
    return b.Reshape(known, b.ShapeOf(node.input(0)));
  Value* all = b.Concat({old, updates});
  Value* count = SizeAlong(b, old, 0);
  Value* segments = b.Cast(b.Concat({b.Iota(count), AsVector(b, places)}), DType::kInt32);
  Merge(Dims{all->dim(0)}, segments->dims());
  const auto reduced = [&](const std::string& op, Value* x, const Dims& dims) {
    return Opaque(b, "Segment" + op, {x, segments, b.Cast(count, DType::kInt32)},
                  {x->dtype(), dims});
  };
  static const std::map<std::string, std::string> reductions = {
      {"add", "Sum"}, {"max", "Max"}, {"min", "Min"}, {"mul", "Prod"}};
  Value* result = nullptr;
  if (reduction == "none") {
    Value* numbers = b.Cast(b.Iota(SizeAlong(b, all, 0)), DType::kInt32);
    result = b.Gather(all, reduced("Max", numbers, {old->dim(0)}));
  } else if (reduction == "mean" && SourceOpset(node) >= 29) {
    result =
        MeansOfRows(b, all, segments, [&](Value* x) { return reduced("Sum", x, old->dims()); });
  } else {
    if (!reductions.contains(reduction)) FailInvalid("its reduction is '", reduction, "'");
    result = reduced(reductions.at(reduction), all, old->dims());
  }
  return b.Reshape(result, b.ShapeOf(node.input(0)));
}

Value* ScatterElements(NodeContext& node) {
  return Scattered(node, ElementRows(node), node.input(0)->rank());
}

Value* ScatterNd(NodeContext& node) {
  if (Value* assigned = AssignedToSlice(node.builder(), node.input(0), node.input(1), node.input(2),
                                        node.attr_or<std::string>("reduction", "none")))
    return assigned;
  const auto [rows, axes] = IndexedRows(node);
  return Scattered(node, rows, axes);
}

}  // namespace

void RegisterOnnxIndexing(Registry& registry) {
  registry.Add("Gather", Gather);
  registry.Add("GatherElements", GatherElements);
  registry.Add("GatherND", GatherNd);
  registry.Add({"Scatter", "ScatterElements"}, ScatterElements);
  registry.Add("ScatterND", ScatterNd);
  registry.ComputeHalvesInFloat32({"ScatterElements", "ScatterND"});
  registry.LimitIn(Runtime::kLiteRt, {"ScatterElements", "ScatterND"}, "no reduction of int64");
}

}  // namespace tf2onnx
