// The Levenshtein distance between the sequences of two sparse tensors, along their last axis.
#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/formulas/running_totals.h"

namespace tf2onnx {
namespace {

struct PaddedSequences {
  // [sequences, longest]
  Value* elements;
  // [sequences, 1]
  Value* lengths;
};

// Reads the sparse tensor that begins at this input. Gaps in a sequence don't count.
PaddedSequences ReadSequences(NodeContext& node, int64_t input, Value* shape) {
  Builder& b = node.builder();
  Value* owners = OffsetsOf(b, b.Slice(node.input_of_rank(input, 2), 1, 0, -1), shape);
  Value* elements = node.input_of_rank(input + 1, 1);
  Value* lengths = Tally(node, PointCount(b, shape), AsCoordinates(b, {owners}));
  Value* firsts = b.Unsqueeze(b.Slice(SplitsOf(b, lengths), 0, 0, -1), {1});
  Value* places = b.Iota(b.Reduce("ReduceMax", b.Concat({lengths, b.Vector({0})}), {0}, false));
  Value* positions = b.Min(b.Add(firsts, places), b.Sub(RowCount(b, elements), 1));
  return {b.Gather(elements, positions), b.Unsqueeze(lengths, {1})};
}

Value* EditDistance(NodeContext& node) {
  Builder& outer = node.builder();
  Value* shape =
      outer.Slice(outer.Max(node.input_of_rank(2, 1), node.input_of_rank(5, 1)), 0, 0, -1);
  const PaddedSequences guess = ReadSequences(node, 0, shape);
  const PaddedSequences truth = ReadSequences(node, 3, shape);
  const auto as_float = [](Builder& b, Value* x) { return b.Cast(x, DType::kFloat32); };

  // Carries the distance to each prefix of the truth, less that prefix's length. An insertion then
  // costs nothing, so a whole row is a running minimum.
  const LoopBody next_element = [&](Builder& b, Value* place, const Values& carried) {
    Value* row = carried[0];
    Value* element = b.Gather(guess.elements, b.Unsqueeze(place, {0}), 1);
    Value* replaced = b.Sub(b.Slice(row, 1, 0, -1), as_float(b, b.Equal(truth.elements, element)));
    Value* best = b.Min(b.Add(row, 1), b.Pad(replaced, b.Vector({0, 1, 0, 0}),
                                             b.Scalar(DType::kFloat32, kInfinity)));
    best = Accumulate(
        b, best, 1, {}, [](Builder& inner, Value* x, Value* y) { return inner.Min(x, y); },
        kInfinity);
    return LoopStep{.carried = {b.Where(b.Less(place, guess.lengths), best, row)}};
  };
  Value* start = outer.Expand(outer.Scalar(DType::kFloat32, 0),
                              outer.Add(outer.ShapeOf(truth.elements), outer.Vector({0, 1})));
  Value* last = BuildLoop(
      outer, {.trip_count = outer.Sizes(guess.elements, {1}), .carried = {start}}, next_element)[0];
  Value* lengths = as_float(outer, truth.lengths);
  Value* distances =
      outer.Add(outer.Op("GatherElements", {last, truth.lengths}, {{"axis", 1}}), lengths);
  if (node.attr<bool>("normalize")) {
    distances = outer.Where(outer.Less(0, distances), outer.Div(distances, lengths), 0);
  }
  return outer.Reshape(distances, shape);
}

}  // namespace

void RegisterEditDistance(Registry& registry) { registry.Add("EditDistance", EditDistance); }

}  // namespace tf2onnx
