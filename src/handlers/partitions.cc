// Splitting rows by a number each, and putting them back: lookups in partitioned embeddings.
#include "handlers/registry.h"
#include "ir/axes.h"

namespace tf2onnx {
namespace {

// Merges the axes of `data` that `indices` has too into one.
Value* AsRows(Builder& b, Value* data, Value* indices) {
  if (indices->rank() == 1) return data;
  Value* count = b.Unsqueeze(b.Op("Size", {indices}), {0});
  return b.Reshape(data, b.Concat({count, b.Sizes(data, Iota(indices->rank(), data->rank()))}));
}

Values DynamicPartition(NodeContext& node) {
  Builder& b = node.builder();
  Value* rows = AsRows(b, node.input(0), node.input(1));
  Value* partitions = b.Reshape(node.input(1), Ints{-1});
  Values parts;
  for (int64_t i = 0; i < node.output_count(); ++i) {
    Value* positions = b.Reshape(b.Op("NonZero", {b.Equal(partitions, i)}), Ints{-1});
    parts.push_back(b.Gather(rows, positions));
  }
  return parts;
}

Value* DynamicStitch(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t count = node.input_count() / 2;
  if (count == 0) FailInvalid("it has nothing to stitch");
  Values indices;
  Values rows;
  for (int64_t i = 0; i < count; ++i) {
    indices.push_back(b.Reshape(b.Int64(node.input(i)), Ints{-1}));
    rows.push_back(AsRows(b, node.input(count + i), node.input(i)));
  }
  Value* targets = b.Concat(indices);
  Value* length = b.Add(b.Reduce("ReduceMax", b.Concat({targets, b.Vector({-1})}), {0}, true), 1);
  // Row numbers are scattered one by one, so that of two rows with one index the later wins.
  Value* sources = b.Op("ScatterElements", {b.Expand(b.Scalar(DType::kInt64, 0), length), targets,
                                            b.Iota(b.ShapeOf(targets))});
  return b.Gather(b.Concat(rows), sources);
}

}  // namespace

void RegisterPartitions(Registry& registry) {
  registry.Add("DynamicPartition", DynamicPartition);
  registry.Add({"DynamicStitch", "ParallelDynamicStitch"}, DynamicStitch);
}

}  // namespace tf2onnx
