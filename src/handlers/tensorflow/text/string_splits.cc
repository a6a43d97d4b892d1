// Ops that split each string of a vector, and give the pieces as a sparse matrix.
#include <algorithm>

#include "handlers/registry.h"
#include "handlers/tensorflow/text/extension_strings.h"
#include "handlers/tensorflow/text/string_replacements.h"
#include "handlers/tensorflow/text/strings.h"
#include "handlers/tensorflow/text/text_matches.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

Value* TextsToSplit(NodeContext& node) {
  node.input_of_rank(0, 1);
  return FlatTexts(node);
}

// Splits at each of the bytes. Here an empty string gives no pieces.
TextRows SplitAtAnyOf(NodeContext& node, std::string bytes, bool skip_empty) {
  Builder& b = node.builder();
  Value* texts = TextsToSplit(node);
  if (bytes.empty()) return UnitsOf(node, texts, TextUnit::kByte);
  if (SplitsWithExtensions(node)) return ExtensionSplit(node, texts, bytes, skip_empty);
  std::ranges::sort(bytes);
  bytes.erase(std::ranges::unique(bytes).begin(), bytes.end());
  // Replacing costs more than splitting, so it spares the byte that is likely the commonest.
  const char kept = std::ranges::count(bytes, ' ') > 0 ? ' ' : bytes[0];
  std::erase(bytes, kept);
  const TextRows rows = SplitAt(b, WithBytesReplaced(node, texts, bytes, {kept}), {kept});
  if (skip_empty) return NonEmptyPieces(b, rows);
  return KeptPieces(b, rows, b.Gather(IsNotEmpty(b, texts), PositionsWithin(b, rows.splits).rows));
}

// The extensions give an empty string no piece. So every string gets one more, which is dropped.
TextRows SplitAtByteWithExtensions(NodeContext& node, const std::string& byte) {
  Builder& b = node.builder();
  const TextRows rows =
      ExtensionSplit(node, Joined(b, TextsToSplit(node), Text(b, byte)), byte, false);
  return KeptPieces(b, rows, HasSuccessor(b, rows));
}

Values AsSparseMatrix(NodeContext& node, const TextRows& rows) {
  Builder& b = node.builder();
  const RaggedPositions at = PositionsWithin(b, rows.splits);
  return {AsCoordinates(b, {at.rows, at.places}), b.Refine(rows.pieces, at.rows->type.shape),
          b.Concat({b.ShapeOf(node.input(0)), CountToHold(b, at.places)})};
}

Values StringSplit(NodeContext& node) {
  return AsSparseMatrix(
      node, SplitAtAnyOf(node, ConstantText(node, 1, "delimiter"), node.attr<bool>("skip_empty")));
}

Values StringSplitV2(NodeContext& node) {
  const std::string& separator = ConstantText(node, 1, "separator");
  const int64_t most_splits = node.attr<int64_t>("maxsplit");
  if (separator.size() == 1 && most_splits < 0 && SplitsWithExtensions(node))
    return AsSparseMatrix(node, SplitAtByteWithExtensions(node, separator));
  if (!separator.empty() || most_splits == 0) {
    return AsSparseMatrix(node, SplitAt(node.builder(), TextsToSplit(node),
                                        separator.empty() ? " " : separator, most_splits));
  }
  // Without a delimiter ONNX Runtime splits only at spaces.
  if (most_splits > 0) FailUnsupported("maxsplit without a separator is not supported");
  return AsSparseMatrix(node, SplitAtAnyOf(node, kAsciiWhitespace, true));
}

}  // namespace

void RegisterStringSplits(Registry& registry) {
  registry.Add("StringSplit", StringSplit);
  registry.Limit("StringSplit", "a constant delimiter");
  registry.Add("StringSplitV2", StringSplitV2);
  registry.Limit("StringSplitV2", "a constant separator; no maxsplit if it is empty");
}

}  // namespace tf2onnx
