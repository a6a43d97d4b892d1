// Ops on ragged tensors: flat values, and for each ragged axis a vector that cuts them into rows.
#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// Where the values lie in the smallest dense tensor that holds them.
struct DenseLayout {
  // Starts with the outermost axis.
  DenseLayout(Builder& b, Value* row_count)
      : coordinates(AsCoordinates(b, {b.Iota(row_count)})), sizes{row_count} {}

  void AddAxis(Builder& b, const RaggedPositions& positions) {
    coordinates = AsCoordinates(b, {b.Gather(coordinates, positions.rows), positions.places});
    sizes.push_back(CountToHold(b, positions.places));
  }

  Value* coordinates;
  // A count for each axis.
  Values sizes;
};

Value* IndexVector(NodeContext& node, int64_t input) {
  return node.builder().Int64(node.input_of_rank(input, 1));
}

Value* CountOfSplitRows(Builder& b, Value* splits) { return b.Sub(RowCount(b, splits), 1); }

Values RaggedGather(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t ragged_axes = node.input_count() - 2;
  const int64_t index_axes = node.output_count() - ragged_axes;
  if (ragged_axes < 1 || index_axes < 0 || index_axes > kMaxRank) {
    FailInvalid("its ragged ranks don't fit each other");
  }
  Value* indices = node.input_of_rank(ragged_axes + 1, index_axes);
  Values results;
  for (int64_t axis = 1; axis < index_axes; ++axis) {
    Value* row_count = b.Reduce("ReduceProd", b.Sizes(indices, Iota(0, axis)), {0}, true);
    results.push_back(b.Mul(b.Iota(b.Add(row_count, 1)), b.Sizes(indices, {axis})));
  }
  Value* picked = b.Reshape(b.Int64(indices), Ints{-1});
  for (int64_t axis = 0; axis < ragged_axes; ++axis) {
    Value* splits = IndexVector(node, axis);
    Value* starts = b.Gather(splits, picked);
    Value* new_splits = SplitsOf(b, b.Sub(b.Gather(splits, b.Add(picked, 1)), starts));
    if (axis > 0 || index_axes > 0) results.push_back(new_splits);
    const RaggedPositions positions = PositionsWithin(b, new_splits);
    picked = b.Add(b.Gather(starts, positions.rows), positions.places);
  }
  for (Value*& splits : results) splits = b.Cast(splits, node.output_dtype());
  results.push_back(b.Gather(node.input(ragged_axes), picked));
  return results;
}

Value* RangeLengths(Builder& b, Value* starts, Value* limits, Value* steps) {
  if (IsFloat(starts->dtype())) {
    return b.Int64(b.Max(b.Op("Ceil", {b.Div(b.Sub(limits, starts), steps)}), 0));
  }
  Value* span = b.Sub(b.Int64(limits), b.Int64(starts));
  steps = b.Int64(steps);
  return b.Max(b.Div(b.Add(span, b.Sub(steps, b.Op("Sign", {steps}))), steps), 0);
}

Values RaggedRange(NodeContext& node) {
  Builder& b = node.builder();
  const auto vector = [&](int64_t input) { return b.Reshape(node.input(input), Ints{-1}); };
  Value* lengths = RangeLengths(b, vector(0), vector(1), vector(2));
  Value* splits = SplitsOf(b, lengths);
  const RaggedPositions positions = PositionsWithin(b, splits);
  const auto per_value = [&](int64_t input) {
    return b.Gather(b.Expand(vector(input), b.ShapeOf(lengths)), positions.rows);
  };
  Value* offsets = b.Mul(b.Cast(positions.places, node.output_dtype(1)), per_value(2));
  return {b.Cast(splits, node.output_dtype(0)), b.Add(per_value(0), offsets)};
}

Values RaggedTensorToSparse(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t ragged_axes = node.input_count() - 1;
  if (ragged_axes < 1) FailInvalid("it has no row splits");
  DenseLayout layout(b, CountOfSplitRows(b, IndexVector(node, 0)));
  for (int64_t axis = 0; axis < ragged_axes; ++axis) {
    layout.AddAxis(b, PositionsWithin(b, IndexVector(node, axis)));
  }
  Value* values = node.input(ragged_axes);
  const int64_t value_axes = values->rank();
  Value* flat = AsRows(b, values, value_axes);
  if (value_axes > 1) {
    Value* sizes = b.ShapeOf(values);
    Value* points = CoordinatesOf(b, RowNumbers(b, flat), sizes);
    layout.coordinates = AsCoordinates(b, {b.Gather(layout.coordinates, ColumnOf(b, points, 0)),
                                           b.Slice(points, 1, 1, value_axes)});
    layout.sizes.push_back(b.Slice(sizes, 0, 1, value_axes));
  }
  return {layout.coordinates, flat, b.Concat(layout.sizes)};
}

DenseLayout LayoutOfPartitions(NodeContext& node) {
  constexpr int64_t kFirstPartition = 3;
  Builder& b = node.builder();
  const auto& kinds = node.attr<std::vector<std::string>>("row_partition_types");
  if (kinds.empty() || std::ssize(kinds) != node.input_count() - kFirstPartition ||
      kinds[0] == "VALUE_ROWIDS") {
    FailInvalid("its row_partition_types don't describe its row partitions");
  }
  const bool has_size = kinds[0] == "FIRST_DIM_SIZE";
  DenseLayout layout(b, has_size ? b.Reshape(b.Int64(node.input(kFirstPartition)), Ints{1})
                                 : CountOfSplitRows(b, IndexVector(node, kFirstPartition)));
  for (int64_t i = has_size ? 1 : 0; i < std::ssize(kinds); ++i) {
    if (!IsOneOf(kinds[i], {"ROW_SPLITS", "VALUE_ROWIDS"})) {
      FailInvalid("rows can't be partitioned by ", kinds[i]);
    }
    Value* partition = IndexVector(node, kFirstPartition + i);
    layout.AddAxis(b, kinds[i] == "ROW_SPLITS"
                          ? PositionsWithin(b, partition)
                          : RaggedPositions{partition, RunsOf(b, partition).places});
  }
  return layout;
}

Value* RaggedTensorToTensor(NodeContext& node) {
  Builder& b = node.builder();
  DenseLayout layout = LayoutOfPartitions(node);
  // A scalar `shape`, or a size of -1, means that the data determines the size.
  Value* shape = b.Int64(node.input(0));
  bool may_cut = false;
  for (int64_t axis = 0; shape->rank() > 0 && axis < std::ssize(layout.sizes); ++axis) {
    Value* wanted = b.Gather(shape, b.Vector({axis}));
    may_cut = may_cut || ConstantScalar(wanted).value_or(0) >= 0;
    layout.sizes[axis] = b.Where(b.Less(wanted, 0), layout.sizes[axis], wanted);
  }
  Value* values = RowsBetween(b, node.input(1), b.Vector({0}), RowCount(b, layout.coordinates));
  layout.sizes.push_back(RowShape(b, values));
  Value* background = b.Expand(node.input(2), b.Concat(layout.sizes));
  Writes writes = {layout.coordinates, values, Repeats::kNone};
  if (may_cut) writes = OnlyWhere(b, AreInside(b, writes.coordinates, background), writes);
  return Scatter(node, background, writes, Combiner::kReplace);
}

}  // namespace

void RegisterRagged(Registry& registry) {
  registry.Add("RaggedGather", RaggedGather);
  registry.Add("RaggedTensorToSparse", RaggedTensorToSparse);
  registry.Add("RaggedTensorToTensor", RaggedTensorToTensor);
  registry.Add("RaggedRange", RaggedRange);
}

}  // namespace tf2onnx
