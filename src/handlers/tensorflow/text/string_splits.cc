// Ops that split each string of a vector, and give the pieces as a sparse matrix.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/text/strings.h"

namespace tf2onnx {
namespace {

// Two vectors: the pieces in order, and for each the string that it came from.
struct Pieces {
  Value* texts;
  Value* rows;
};

Pieces WholeStrings(NodeContext& node) {
  Value* x = node.input_of_rank(0, 1);
  return {x, node.builder().Iota(node.builder().ShapeOf(x))};
}

Value* IndicesOfTrue(Builder& b, Value* flags, int64_t axis) {
  return b.Gather(b.Op("NonZero", {flags}), b.Scalar(DType::kInt64, axis));
}

Value* IsNotEmpty(Builder& b, Value* texts) { return b.Not(b.Equal(texts, Text(b, ""))); }

// Keeps the pieces for which `kept` is true. It and `pieces.texts` may be matrices.
Pieces Selected(Builder& b, const Pieces& pieces, Value* kept) {
  Value* rows = b.Gather(pieces.rows, IndicesOfTrue(b, kept, 0));
  Value* texts = b.Op("Compress", {pieces.texts, b.Reshape(kept, Ints{-1})});
  texts->type.shape = rows->type.shape;
  return {texts, rows};
}

// `most_splits` is negative for no limit.
Pieces SplitAt(Builder& b, const Pieces& pieces, const std::string& separator, bool keep_empty,
               int64_t most_splits = -1) {
  Attributes attributes = {{"delimiter", separator}};
  if (most_splits >= 0) attributes.Set("maxsplit", most_splits);
  const Values split = b.MultiOp("StringSplit", {pieces.texts}, attributes, 2);
  Value* matrix = split[0];
  Value* kept = nullptr;
  if (keep_empty) {
    // TensorFlow splits an empty string into one empty piece, and ONNX into none.
    Value* column = b.Concat({b.ShapeOf(pieces.texts), b.Vector({1})});
    matrix = b.Concat({matrix, b.Expand(Text(b, ""), column)}, 1);
    kept = b.Less(b.Iota(b.Sizes(matrix, {1})), b.Unsqueeze(b.Max(split[1], 1), {1}));
  } else {
    kept = IsNotEmpty(b, matrix);
  }
  return Selected(b, {matrix, pieces.rows}, kept);
}

// Splits at each of the characters. Here an empty string gives no pieces.
Pieces SplitAtAnyOf(NodeContext& node, std::string characters, bool keep_empty) {
  Builder& b = node.builder();
  std::ranges::sort(characters);
  characters.erase(std::ranges::unique(characters).begin(), characters.end());
  Pieces pieces = WholeStrings(node);
  if (keep_empty) pieces = Selected(b, pieces, IsNotEmpty(b, pieces.texts));
  for (const char character : characters) {
    pieces = SplitAt(b, pieces, std::string(1, character), keep_empty);
  }
  return pieces;
}

Values AsSparseMatrix(NodeContext& node, const Pieces& pieces) {
  Builder& b = node.builder();
  Value* rows = pieces.rows;
  Value* starts_row = b.Less(b.Slice(b.Concat({b.Vector({-1}), rows}), 0, 0, -1), rows);
  Value* rows_begun = b.Op("CumSum", {b.Int64(starts_row), b.Scalar(DType::kInt64, 0)});
  Value* starts = b.Gather(IndicesOfTrue(b, starts_row, 0), b.Sub(rows_begun, 1));
  Value* columns = b.Sub(b.Iota(b.ShapeOf(rows)), starts);
  Value* last_column = b.Reduce("ReduceMax", b.Concat({columns, b.Vector({-1})}), {0}, true);
  return {b.Concat({b.Unsqueeze(rows, {1}), b.Unsqueeze(columns, {1})}, 1), pieces.texts,
          b.Concat({b.ShapeOf(node.input(0)), b.Add(last_column, 1)})};
}

Values StringSplit(NodeContext& node) {
  const std::string& characters = ConstantText(node, 1, "delimiter");
  if (characters.empty() || !std::ranges::all_of(characters, absl::ascii_isascii)) {
    FailUnsupported("splitting into bytes, or at bytes outside ASCII, is not supported");
  }
  return AsSparseMatrix(node, SplitAtAnyOf(node, characters, !node.attr<bool>("skip_empty")));
}

Values StringSplitV2(NodeContext& node) {
  const std::string& separator = ConstantText(node, 1, "separator");
  const int64_t most_splits = node.attr<int64_t>("maxsplit");
  if (!separator.empty() || most_splits == 0) {
    return AsSparseMatrix(node, SplitAt(node.builder(), WholeStrings(node),
                                        separator.empty() ? " " : separator, true, most_splits));
  }
  // Without a delimiter ONNX Runtime splits only at spaces, so each whitespace character is split
  // at in turn.
  if (most_splits > 0) FailUnsupported("maxsplit without a separator is not supported");
  return AsSparseMatrix(node, SplitAtAnyOf(node, " \t\n\v\f\r", false));
}

}  // namespace

void RegisterStringSplits(Registry& registry) {
  registry.Add("StringSplit", StringSplit);
  registry.Limit("StringSplit", "a constant delimiter of ASCII characters, at least one");
  registry.Add("StringSplitV2", StringSplitV2);
  registry.Limit("StringSplitV2", "a constant separator; no maxsplit if it is empty");
}

}  // namespace tf2onnx
