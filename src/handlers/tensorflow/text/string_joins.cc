// Ops that join runs of strings.
#include <algorithm>

#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "handlers/tensorflow/text/strings.h"
#include "handlers/tensorflow/text/text_rows.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// The axis that is listed first is joined first.
Value* ReduceJoin(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = TextInput(node);
  Ints joined;
  for (const int64_t axis : node.ConstantInts(1, "axes")) {
    const int64_t positive = NormalizeAxis(axis, x->rank());
    if (Contains(joined, positive)) FailInvalid("it joins axis ", positive, " twice");
    joined.insert(joined.begin(), positive);
  }
  if (joined.empty()) return x;
  Ints kept = Iota(0, x->rank());
  std::erase_if(kept, [&](int64_t axis) { return Contains(joined, axis); });
  Ints order = kept;
  order.insert(order.end(), joined.begin(), joined.end());
  Value* moved = b.Transpose(x, order);
  Value* row_count = SizeBetween(b, moved, 0, std::ssize(kept));
  Value* splits =
      b.Mul(b.Iota(b.Add(row_count, 1)), SizeBetween(b, moved, std::ssize(kept), x->rank()));
  Value* rows = JoinedRows(node, {AsVector(b, moved), splits}, node.attr<std::string>("separator"));
  Value* y = b.Reshape(rows, b.Sizes(x, kept));
  std::ranges::sort(joined);
  return node.attr<bool>("keep_dims") ? b.Unsqueeze(y, joined) : y;
}

Value* UnsortedSegmentJoin(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = TextInput(node);
  Value* ids = b.Int64(node.input(1));
  if (ids->rank() > x->rank()) FailInvalid("its segment ids have more axes than its strings");
  Value* count = b.Reshape(b.Int64(node.input(2)), Ints{1});
  Value* width = SizeBetween(b, x, ids->rank(), x->rank());
  // The element of the result that each string goes to.
  Value* targets =
      AsVector(b, b.Add(b.Unsqueeze(b.Mul(AsVector(b, ids), width), {1}), b.Iota(width)));
  Value* order = RisingOrder(b, targets);
  Value* splits = SplitsOf(b, Tally(node, b.Mul(count, width), AsCoordinates(b, {targets})));
  const TextRows rows = {b.Gather(AsVector(b, x), order), splits};
  // TensorFlow adds no separator as long as the result is empty.
  Value* filled = SplitsOf(b, b.Int64(IsNotEmpty(b, rows.pieces)));
  Value* has_begun = b.Less(b.Gather(b.Gather(filled, splits), b.Gather(targets, order)),
                            b.Slice(filled, 0, 1, kToTheEnd));
  Value* y = JoinedRows(node, KeptPieces(b, rows, has_begun), node.attr<std::string>("separator"));
  return b.Reshape(y, b.Concat({count, b.Sizes(x, Iota(ids->rank(), x->rank()))}));
}

// Matrices with a row for each row of words, and a column for each kind of n-gram.
struct NGramKinds {
  Value* counts;
  Value* widths;
  // How many words of padding lie on each side of the row.
  Value* pads;
};

NGramKinds KindsOfNGrams(NodeContext& node, Value* lengths) {
  Builder& b = node.builder();
  const Ints& widths = node.attr<Ints>("ngram_widths");
  const int64_t pad_width = node.attr<int64_t>("pad_width");
  const bool keeps_short = node.attr<bool>("preserve_short_sequences");
  if (pad_width > INT32_MAX) FailInvalid("its pad_width is too large");
  Ints pads;
  int64_t fewest_words = INT32_MAX;
  for (const int64_t width : widths) {
    if (width < 1 || width > INT32_MAX) FailInvalid("an n-gram can't have ", width, " words");
    pads.push_back(pad_width < 0 ? width - 1 : std::min(pad_width, width - 1));
    fewest_words = std::min(fewest_words, width - 2 * pads.back());
  }
  Value* length = b.Unsqueeze(lengths, {1});
  Value* padded = b.Add(length, b.Mul(b.Vector(pads), 2));
  Value* counts = b.Max(b.Add(b.Sub(padded, b.Vector(widths)), 1), 0);
  Value* all_widths = b.Expand(b.Vector(widths), b.ShapeOf(counts));
  if (keeps_short && pad_width >= 0) {
    // A row that is too short for every width is one n-gram.
    Value* is_short = b.And(b.Less(0, length), b.Less(length, fewest_words));
    counts = b.Concat({counts, b.Int64(is_short)}, 1);
    all_widths = b.Concat({all_widths, b.Add(length, 2 * pad_width)}, 1);
    pads.push_back(pad_width);
  }
  return {counts, all_widths, b.Expand(b.Vector(pads), b.ShapeOf(counts))};
}

// Lists the words of all n-grams and joins them, so the number of nodes is the same for all widths.
Values StringNGrams(NodeContext& node) {
  Builder& b = node.builder();
  node.input_of_rank(0, 1);
  Value* words = TextInput(node);
  Value* splits = b.Int64(node.input_of_rank(1, 1));
  Value* lengths = PieceCounts(b, splits);
  const NGramKinds kinds = KindsOfNGrams(node, lengths);
  Value* kind_count = b.Sizes(kinds.counts, {1});
  Value* word_count = RowCount(b, words);
  // If no row has a word, TensorFlow makes no n-grams of padding either.
  Value* groups = SplitsOf(b, b.Mul(AsVector(b, kinds.counts), b.Int64(b.Less(0, word_count))));
  const RaggedPositions ngrams = PositionsWithin(b, groups);
  const auto per_ngram = [&](Value* matrix) { return b.Gather(AsVector(b, matrix), ngrams.rows); };
  Value* ngram_splits = SplitsOf(b, per_ngram(kinds.widths));
  const RaggedPositions members = PositionsWithin(b, ngram_splits);
  const auto per_member = [&](Value* vector) { return b.Gather(vector, members.rows); };
  Value* rows = per_member(b.Div(ngrams.rows, b.Max(kind_count, 1)));
  Value* places = b.Add(per_member(b.Sub(ngrams.places, per_ngram(kinds.pads))), members.places);
  Value* inside_or_right = b.Where(b.Less(places, b.Gather(lengths, rows)),
                                   b.Add(b.Gather(splits, rows), places), b.Add(word_count, 1));
  Value* paddings =
      Texts(b, {node.attr<std::string>("left_pad"), node.attr<std::string>("right_pad")});
  Value* pieces = b.Gather(b.Concat({words, paddings}),
                           b.Where(b.Less(places, 0), word_count, inside_or_right));
  Value* new_splits = b.Gather(groups, b.Mul(RowNumbers(b, splits), kind_count));
  return {JoinedRows(node, {pieces, ngram_splits}, node.attr<std::string>("separator")),
          b.Cast(new_splits, node.input(1)->dtype())};
}

}  // namespace

void RegisterStringJoins(Registry& registry) {
  registry.Add("ReduceJoin", ReduceJoin);
  registry.Limit("ReduceJoin", "constant axes");
  registry.Add("UnsortedSegmentJoin", UnsortedSegmentJoin);
  registry.Add("StringNGrams", StringNGrams);
}

}  // namespace tf2onnx
