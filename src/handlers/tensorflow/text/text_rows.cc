#include "handlers/tensorflow/text/text_rows.h"

#include "handlers/tensorflow/common/scattered_writes.h"
#include "handlers/tensorflow/text/strings.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// The pieces of string i are `counts[i]` cells from `starts[i]` on.
struct PaddedPieces {
  Value* cells;
  Value* starts;
  Value* counts;
};

// StringSplit pads all rows to the longest. So it may split only `tier` times, and the strings that
// reach this limit are split again, among themselves, with a higher one.
PaddedPieces SplitInTiers(Builder& b, Value* texts, const std::string& separator,
                          int64_t most_splits, int64_t tier) {
  constexpr int64_t kTierRatio = 32;
  constexpr int64_t kHighestTier = kTierRatio * kTierRatio * kTierRatio;
  const bool is_last = tier > kHighestTier || (most_splits >= 0 && most_splits <= tier);
  Attributes attributes = {{"delimiter", separator}};
  if (const int64_t limit = is_last ? most_splits : tier; limit >= 0)
    attributes.Set("maxsplit", limit);
  const Values split = b.MultiOp("StringSplit", {texts}, attributes, 2);
  Value* cells = AsVector(b, split[0]);
  Value* starts = b.Mul(RowNumbers(b, texts), b.Sizes(split[0], {1}));
  if (is_last) return {cells, starts, split[1]};
  Value* longer = TruePositions(b, b.Less(tier, split[1]));
  const PaddedPieces rest =
      SplitInTiers(b, b.Gather(texts, longer), separator, most_splits, tier * kTierRatio);
  return {b.Concat({cells, rest.cells}),
          b.Op("ScatterElements", {starts, longer, b.Add(rest.starts, RowCount(b, cells))}),
          b.Op("ScatterElements", {split[1], longer, rest.counts})};
}

}  // namespace

Value* PieceCounts(Builder& b, Value* splits) {
  return b.Sub(b.Slice(splits, 0, 1, kToTheEnd), b.Slice(splits, 0, 0, -1));
}

Value* HasSuccessor(Builder& b, const TextRows& rows) {
  Value* lasts = b.Sub(b.Slice(rows.splits, 0, 1, kToTheEnd), 1);
  return b.Op("ScatterElements", {b.Expand(b.Scalar(DType::kBool, 1), RowCount(b, rows.pieces)),
                                  lasts, b.Expand(b.Scalar(DType::kBool, 0), RowCount(b, lasts))});
}

TextRows KeptPieces(Builder& b, const TextRows& rows, Value* kept) {
  return {b.Gather(rows.pieces, TruePositions(b, kept)),
          b.Gather(SplitsOf(b, b.Int64(kept)), rows.splits)};
}

TextRows NonEmptyPieces(Builder& b, const TextRows& rows) {
  return KeptPieces(b, rows, IsNotEmpty(b, rows.pieces));
}

TextRows SplitAt(Builder& b, Value* texts, const std::string& separator, int64_t most_splits) {
  constexpr int64_t kLowestTier = 32;
  const PaddedPieces padded = SplitInTiers(b, texts, separator, most_splits, kLowestTier);
  // ONNX splits an empty string into no pieces. Its piece is padding, or else this last cell.
  Value* cells = b.Concat({padded.cells, Texts(b, {""})});
  Value* splits = SplitsOf(b, b.Max(padded.counts, 1));
  const RaggedPositions at = PositionsWithin(b, splits);
  return {b.Gather(cells, b.Add(b.Gather(padded.starts, at.rows), at.places)), splits};
}

Value* PiecesOfOne(Builder& b, Value* text, const std::string& separator) {
  return AsVector(b, b.MultiOp("StringSplit", {text}, {{"delimiter", separator}}, 2)[0]);
}

Value* JoinedRows(NodeContext& node, const TextRows& rows, const std::string& separator) {
  Builder& b = node.builder();
  const RaggedPositions at = PositionsWithin(b, rows.splits);
  Value* pieces = rows.pieces;
  if (!separator.empty())
    pieces = Joined(b, b.Gather(Texts(b, {"", separator}), b.Int64(b.Less(0, at.places))), pieces);
  Value* blanks = b.Expand(Text(b, ""), b.Sub(RowCount(b, rows.splits), 1));
  return Scatter(node, blanks, {AsCoordinates(b, {at.rows}), pieces, Repeats::kAdjacent},
                 Combiner::kAdd);
}

Value* AllJoined(Builder& outer, Value* texts) {
  const auto has_pairs = [](Builder& b, Value* x) { return b.Less(1, b.Op("Size", {x})); };
  const LoopBody join_pairs = [&](Builder& b, Value* /*iteration*/, const Values& carried) {
    const auto every_other = [&](Value* x, int64_t first) {
      return b.Slice(x, b.Vector({first}), b.Vector({kToTheEnd}), {0}, b.Vector({2}));
    };
    Value* pairs = Joined(b, every_other(carried[0], 0),
                          every_other(b.Concat({carried[0], Texts(b, {""})}), 1));
    return LoopStep{.carried = {pairs}, .goes_on = has_pairs(b, pairs)};
  };
  const LoopStart start = {.carried = {texts},
                           .condition = has_pairs(outer, texts),
                           .types = {{DType::kString, Dims(1)}}};
  return BuildLoop(outer, start, join_pairs)[0];
}

}  // namespace tf2onnx
