// Decodes label sequences from the scores of a network that was trained with the CTC loss.
#include "handlers/registry.h"
#include "handlers/tensorflow/nn/beam_search.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

Value* TrueCoordinates(Builder& b, Value* flags) {
  return b.Transpose(b.Op("NonZero", {flags}), {1, 0});
}

// The three parts of a sparse matrix, for labels that are ordered by their sequences.
Values SparseLabels(Builder& b, Value* sequences, Value* labels, Value* batch) {
  Value* places = RunsOf(b, sequences).places;
  return {AsCoordinates(b, {sequences, places}), labels, b.Concat({batch, CountToHold(b, places)})};
}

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
  Value* kept = TrueCoordinates(b, b.And(is_in_time, b.Not(is_dropped)));
  Values results =
      SparseLabels(b, ColumnOf(b, kept, 0), b.Op("GatherND", {labels, kept}), b.Sizes(scores, {1}));
  Value* best = b.Transpose(b.Reduce("ReduceMax", scores, {2}, false), {1, 0});
  results.push_back(b.Reduce("ReduceSum", b.Where(is_in_time, b.Op("Neg", {best}), 0), {1}, true));
  return results;
}

Values CtcBeamSearchDecoder(NodeContext& node) {
  Builder& b = node.builder();
  const auto width = node.attr<int64_t>("beam_width");
  const auto paths = node.attr<int64_t>("top_paths");
  if (paths < 1 || paths > width) FailInvalid("a beam of ", width, " can't give ", paths, " paths");
  if (width > kWidestBeam) {
    FailUnsupported("its beam_width is above ", kWidestBeam, "; export it with a narrower beam");
  }
  Value* scores = node.input_of_rank(0, 3);
  if (!IsFloat(scores->dtype()) || scores->dim(2).Is(0)) FailInvalid("it needs scores of classes");
  Value* lengths = b.Int64(b.Refine(node.input(1), Dims{scores->dim(1)}));
  Value* batch = b.Sizes(scores, {1});
  // An empty batch gets a sequence of no frames, which adds no labels.
  Value* none = b.Vector({0});
  Value* spare = b.Int64(b.Equal(batch, 0));
  const BestPaths best = SearchBeams(b, PaddedFrom(b, scores, 1, none, spare),
                                     PaddedFrom(b, lengths, 0, none, spare), width, paths);

  Values results(3 * paths);
  for (int64_t path = 0; path < paths; ++path) {
    Value* added = b.Gather(best.labels, b.Scalar(DType::kInt64, path));
    Value* kept = TrueCoordinates(b, b.Less(added, b.Sub(b.Sizes(scores, {2}), 1)));
    Value* sequences = ColumnOf(b, kept, 0);
    Value* labels = b.Op("GatherND", {added, kept});
    if (node.attr<bool>("merge_repeated")) {
      Value* firsts = RunsOf(b, b.Add(b.Mul(sequences, b.Sizes(scores, {2})), labels)).starts;
      sequences = b.Gather(sequences, firsts);
      labels = b.Gather(labels, firsts);
    }
    const Values parts = SparseLabels(b, sequences, labels, batch);
    for (int64_t i = 0; i < 3; ++i) results[i * paths + path] = parts[i];
  }
  results.push_back(
      b.Refine(RowsBetween(b, best.log_probabilities, none, batch), Dims{scores->dim(1), paths}));
  return results;
}

}  // namespace

void RegisterCtcDecoding(Registry& registry) {
  registry.Add("CTCGreedyDecoder", CtcGreedyDecoder);
  registry.Add("CTCBeamSearchDecoder", CtcBeamSearchDecoder);
  registry.Limit("CTCBeamSearchDecoder",
                 "a beam of at most 4096; equally likely prefixes in any order");
}

}  // namespace tf2onnx
