// Decodes label sequences from the scores of a network that was trained with the CTC loss.
#include "handlers/registry.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// The scores are [time, batch, class], and the labels a sparse matrix with a row for each sequence.
Values CtcGreedyDecoder(NodeContext& node) {
  Builder& b = node.builder();
  Value* scores = node.input_of_rank(0, 3);
  Value* lengths = b.Unsqueeze(b.Int64(node.input_of_rank(1, 1)), {1});
  Value* is_in_time = b.Less(RowNumbers(b, scores), lengths);
  Value* labels = b.Transpose(b.Op("ArgMax", {scores}, {{"axis", 2}, {"keepdims", 0}}), {1, 0});

  const auto blank_index = node.attr<int64_t>("blank_index");
  Value* blank =
      blank_index < 0 ? b.Add(b.Sizes(scores, {2}), blank_index) : b.Vector({blank_index});
  Value* is_dropped = b.Equal(labels, blank);
  if (node.attr<bool>("merge_repeated")) {
    Value* delayed = b.Pad(labels, b.Vector({0, 1, 0, 0}), b.Scalar(DType::kInt64, -1));
    is_dropped = b.Or(is_dropped, b.Equal(labels, b.Slice(delayed, 1, 0, -1)));
  }
  Value* kept = b.Transpose(b.Op("NonZero", {b.And(is_in_time, b.Not(is_dropped))}), {1, 0});
  Value* sequences = ColumnOf(b, kept, 0);
  Value* places = RunsOf(b, sequences).places;

  Value* best = b.Transpose(b.Reduce("ReduceMax", scores, {2}, false), {1, 0});
  return {AsCoordinates(b, {sequences, places}), b.Op("GatherND", {labels, kept}),
          b.Concat({b.Sizes(scores, {1}), CountToHold(b, places)}),
          b.Reduce("ReduceSum", b.Where(is_in_time, b.Op("Neg", {best}), 0), {1}, true)};
}

}  // namespace

void RegisterCtcDecoding(Registry& registry) { registry.Add("CTCGreedyDecoder", CtcGreedyDecoder); }

}  // namespace tf2onnx
