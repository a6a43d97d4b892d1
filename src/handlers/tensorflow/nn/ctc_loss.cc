// The CTC loss of sparse labels, and its gradient. The last class is the blank.
#include <cmath>
#include <limits>

#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/formulas/label_chains.h"

namespace tf2onnx {
namespace {

// TensorFlow takes the logarithm after the softmax, so a tiny probability is none.
Value* WithUnderflow(Builder& b, Value* logged) {
  const double smallest = logged->dtype() == DType::kFloat64 ? std::numeric_limits<double>::min()
                                                             : std::numeric_limits<float>::min();
  return b.Where(b.Less(logged, std::log(smallest)), -kInfinity, logged);
}

LabelChains ChainsOfSparseLabels(NodeContext& node, Value* logged, Value* sequences) {
  Builder& b = node.builder();
  Value* labels = b.Int64(b.Refine(node.input(2), sequences->type.shape));
  Value* batch = b.Sizes(logged, {1});
  Value* blank = b.Sub(b.Sizes(logged, {2}), 1);
  Value* counts = b.Less(labels, blank);
  if (node.attr<bool>("preprocess_collapse_repeated")) {
    const auto repeats = [&](Value* x) {
      return b.Equal(x, b.Slice(b.Concat({b.Vector({-1}), x}), 0, 0, -1));
    };
    counts = b.And(counts, b.Not(b.And(repeats(sequences), repeats(labels))));
  }
  Value* kept = TruePositions(b, counts);
  sequences = b.Gather(sequences, kept);
  Value* places = RunsOf(b, sequences).places;
  const auto state_of = [&](Value* place) { return b.Add(b.Mul(place, 2), 1); };
  Value* blanks = b.Expand(blank, b.Concat({batch, state_of(CountToHold(b, places))}));
  Value* classes = b.Op("ScatterND", {blanks, AsCoordinates(b, {sequences, state_of(places)}),
                                      b.Gather(labels, kept)});
  Value* each_frame = b.Expand(classes, b.Concat({RowCount(b, logged), b.ShapeOf(classes)}));
  return {
      .classes = classes,
      .emissions = WithUnderflow(b, b.Op("GatherElements", {logged, each_frame}, {{"axis", 2}})),
      .label_counts = Tally(node, batch, AsCoordinates(b, {sequences})),
      .frame_counts = b.Int64(b.Refine(node.input(3), Dims{logged->dim(1)})),
      .labels_last = node.attr<bool>("ctc_merge_repeated"),
      .unfinished = -kInfinity};
}

// [time, batch, class]: the share of the alignments that give a class at a time.
Value* SharesOfClasses(NodeContext& node, Value* logged, Value* classes, const ChainVisits& found) {
  Builder& b = node.builder();
  Value* total = b.Unsqueeze(found.likelihoods, {1});
  Value* shares = b.Where(b.Less(-kInfinity, total), b.Op("Exp", {b.Sub(found.visits, total)}), 0);
  Value* sequences = b.Expand(PerRow(b, RowNumbers(b, classes), classes), b.ShapeOf(classes));
  const Writes writes = {AsCoordinates(b, {AsRows(b, sequences, 2), AsRows(b, classes, 2)}),
                         AsRows(b, b.Transpose(shares, {1, 2, 0}), 2)};
  Value* zeros = b.Expand(b.Scalar(logged->dtype(), 0), b.Sizes(logged, {1, 2, 0}));
  return b.Transpose(Scatter(node, zeros, writes, Combiner::kAdd), {2, 0, 1});
}

Values CtcLoss(NodeContext& node) {
  Builder& b = node.builder();
  if (!IsFloat(node.input(0)->dtype())) FailInvalid("its scores must be floats");
  Value* logged = b.Op("LogSoftmax", {node.input_of_rank(0, 3)}, {{"axis", 2}});
  Value* sequences = ColumnOf(b, b.Refine(node.input(1), Dims{Dim(), 2}), 0);
  const LabelChains chains = ChainsOfSparseLabels(node, logged, sequences);

  // A sequence that is passed over has no frames, and a loss of 0.
  Value* frames = chains.frame_counts;
  if (node.attr<bool>("ignore_longer_outputs_than_inputs")) {
    Value* given = Tally(node, RowCount(b, frames), AsCoordinates(b, {sequences}));
    frames = b.Where(b.Less(frames, given), 0, frames);
  }
  const auto loss = [&](Value* likelihoods) {
    return b.Where(b.Less(0, frames), b.Op("Neg", {likelihoods}), 0);
  };
  if (!node.Needs(1)) return {loss(ChainLikelihoods(b, chains))};

  const ChainVisits found = VisitsOfChains(b, chains);
  Value* gradient =
      b.Sub(b.Op("Exp", {logged}), SharesOfClasses(node, logged, chains.classes, found));
  Value* is_in_time = b.Less(b.Unsqueeze(RowNumbers(b, logged), {1, 2}), b.Unsqueeze(frames, {1}));
  return {loss(found.likelihoods), b.Refine(b.Where(is_in_time, gradient, 0), logged->type.shape)};
}

}  // namespace

void RegisterCtcLoss(Registry& registry) { registry.Add("CTCLoss", CtcLoss); }

}  // namespace tf2onnx
