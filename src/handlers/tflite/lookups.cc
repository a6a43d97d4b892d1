// Gathers, embeddings and hash tables.

#include <set>

#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/quantized_operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/quantization.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

// Picks from a quantized table before dequantizing, so that no runtime expands the whole table.
Value* PickedFrom(const NodeContext& node, int64_t table_index, Value* indices, int64_t axis) {
  Builder& b = node.builder();
  Value* table = node.input(table_index);
  const Node* narrow = NarrowWeights(table);
  const Quantization* stored = QuantizationOfInput(node, table_index);
  if (narrow == nullptr || stored == nullptr) return b.Gather(table, indices, axis);
  Value* levels = b.Gather(narrow->input(0), indices, axis);
  if (stored->is_for_whole_tensor())
    return Dequantize(b, levels, narrow->input(1), narrow->input(2));
  if (axis != 0 || indices->rank() != 1) return b.Gather(table, indices, axis);
  const auto picked = [&](const Tensor& parameter) {
    Value* all = b.Cast(b.Constant(parameter), DType::kFloat32);
    return ForEachLevel(b, all->rank() > 0 && !all->dim(0).Is(1) ? b.Gather(all, indices) : all,
                        levels, *stored);
  };
  return b.Mul(b.Sub(b.Cast(levels, DType::kFloat32), picked(stored->zero)), picked(stored->scale));
}

Value* GatherOperator(NodeContext& node) {
  Builder& b = node.builder();
  const auto axis = node.attr_or<int64_t>("axis", 0);
  Value* indices = node.input(1)->dtype() == DType::kInt32 ? node.input(1) : IndexInput(node, 1);
  if (NarrowWeights(node.input(0)) != nullptr && !node.flag("batch_dims"))
    return PickedFrom(node, 0, indices, NormalizeAxis(axis, node.input(0)->rank()));
  return AsTensorFlow(node, "GatherV2", {node.input(0), indices, b.Scalar(DType::kInt32, axis)},
                      node.source().attributes)[0];
}

Value* Embedded(NodeContext& node) {
  Builder& b = node.builder();
  Value* rows = PickedFrom(node, 1, b.Refine(IndexInput(node, 0), Dims(1)), 0);
  return IsFloat(rows->dtype()) && IsFloat(node.output_dtype()) ? b.Cast(rows, node.output_dtype())
                                                                : rows;
}

// The inputs are the ids, their coordinates, the dense shape, the ids' weights and the table.
Value* CombinedEmbeddings(NodeContext& node) {
  Builder& b = node.builder();
  Value* coordinates = b.Refine(IndexInput(node, 1), Dims(2));
  Value* sizes = IndexInput(node, 2);
  const int64_t axes = LengthOf(sizes) - 1;
  if (axes < 1) FailInvalid("its sparse tensor needs two axes or more");
  sizes = b.Slice(sizes, 0, 0, axes);
  Value* buckets = OffsetsOf(b, b.Slice(b.RefineAxis(coordinates, 1, axes + 1), 1, 0, axes), sizes);
  const auto summed = [&](Value* x) {
    return TensorFlowStep(node, "UnsortedSegmentSum",
                          {x, buckets, b.Reshape(PointCount(b, sizes), Ints{})}, {},
                          {x->dtype()})[0];
  };
  Value* weights = FloatInput(node, 3, Dims(1));
  Value* rows = b.Gather(FloatInput(node, 4), b.Refine(IndexInput(node, 0), Dims(1)));
  Value* y = summed(b.Mul(rows, PerRow(b, weights, rows)));
  if (const auto& combiner = node.attr<std::string>("combiner"); combiner != "SUM") {
    Value* total =
        combiner == "MEAN" ? summed(weights) : b.Op("Sqrt", {summed(b.Mul(weights, weights))});
    Value* is_empty =
        b.Equal(summed(b.Expand(b.Scalar(DType::kFloat32, 1), b.ShapeOf(weights))), 0);
    y = b.Div(y, PerRow(b, b.Where(is_empty, 1, total), y));
  }
  return b.Reshape(y, b.Concat({sizes, RowShape(b, y)}));
}

Value* LookedUp(const NodeContext& node, Value* keys, Value* values, Value* query,
                Value* fallback) {
  if (keys->dtype() != query->dtype() || values->dtype() != fallback->dtype() ||
      IsFloat(keys->dtype()))
    FailInvalid("its types don't fit its table");
  values = node.builder().RefineAxis(values, 0, keys->dim(0));
  return TensorFlowStep(node, kFrozenLookup, {keys, values, query, fallback}, {},
                        {values->dtype()})[0];
}

// The loader has put the table's keys and values in place of its handle.
Value* FoundInTable(NodeContext& node) {
  return LookedUp(node, node.input_of_rank(0, 1), node.input_of_rank(1, 1), node.input(2),
                  node.scalar_input(3));
}

// A key that repeats counts once.
Value* TableSize(NodeContext& node) {
  const Tensor* keys = node.input_of_rank(0, 1)->constant();
  if (keys == nullptr || IsFloat(keys->dtype()))
    FailUnsupported("the keys of its table must be constant strings or integers");
  const auto distinct = [](const auto& all) {
    return std::ssize(std::set(all.begin(), all.end()));
  };
  return node.builder().Vector(
      {keys->dtype() == DType::kString ? distinct(keys->strings()) : distinct(keys->ToInts())});
}

// Also says which keys were found.
Values LookedUpRows(NodeContext& node) {
  Builder& b = node.builder();
  Value* keys = node.input_of_rank(1, 1);
  Value* values = node.input(2);
  Value* blank = values->dtype() == DType::kString ? b.Constant(Tensor::FromStrings({}, {""}))
                                                   : b.Scalar(values->dtype(), 0);
  Value* ones = b.Expand(b.Scalar(DType::kInt32, 1), b.ShapeOf(keys));
  Value* hits = LookedUp(node, keys, ones, node.input_of_rank(0, 1), b.Scalar(DType::kInt32, 0));
  return {LookedUp(node, keys, values, node.input(0), blank), b.Cast(hits, DType::kUInt8)};
}

}  // namespace

void RegisterTfliteLookups(Registry& registry) {
  registry.Add("EMBEDDING_LOOKUP", Embedded);
  registry.Add("EMBEDDING_LOOKUP_SPARSE", CombinedEmbeddings);
  registry.Add("GATHER", GatherOperator);
  registry.Add("HASHTABLE_FIND", FoundInTable);
  registry.Add("HASHTABLE_IMPORT",
               [](NodeContext& node) { return Values{node.input(0), node.input(1)}; });
  registry.Add("HASHTABLE_LOOKUP", LookedUpRows);
  registry.Add("HASHTABLE_SIZE", TableSize);
  registry.Limit("HASHTABLE_SIZE", "constant keys");
  registry.Limit({"HASHTABLE_FIND", "HASHTABLE_LOOKUP"}, "constant keys; may need ai.onnx.ml");
}

}  // namespace tf2onnx
