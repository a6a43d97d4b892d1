// DynamicPartition and DynamicStitch, which lookups in partitioned embeddings use.
#include "handlers/registry.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

Values DynamicPartition(NodeContext& node) {
  Builder& b = node.builder();
  Value* rows = AsRows(b, node.input(0), node.input(1)->rank());
  Value* partitions = b.Reshape(node.input(1), Ints{-1});
  Values parts;
  for (int64_t i = 0; i < node.output_count(); ++i) {
    parts.push_back(b.Gather(rows, TruePositions(b, b.Equal(partitions, i))));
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
    rows.push_back(AsRows(b, node.input(count + i), node.input(i)->rank()));
  }
  Value* targets = b.Concat(indices);
  Value* length = CountToHold(b, targets);
  // Scatters row numbers, not rows. ScatterElements writes in order, so the later of two rows with
  // the same index wins.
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
