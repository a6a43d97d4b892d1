#include "handlers/tensorflow/text/text_matches.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "handlers/extensions.h"
#include "handlers/tensorflow/text/extension_strings.h"
#include "handlers/tensorflow/text/strings.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// A control character that is no part of a longer literal. The texts may hold it.
std::string MarkBeside(const std::vector<std::string>& literals) {
  for (char mark = '\x1f'; mark > 0; --mark) {
    const auto holds_it = [&](const std::string& literal) {
      return literal.size() > 1 && absl::StrContains(literal, mark);
    };
    if (std::ranges::none_of(literals, holds_it)) return {mark};
  }
  FailUnsupported("what it looks for holds every control character");
}

// What SplitAt() took out after each piece.
Value* SeparatorsAfter(Builder& b, const TextRows& rows, const std::string& separator) {
  return b.Gather(Texts(b, {"", separator}), b.Int64(HasSuccessor(b, rows)));
}

}  // namespace

// All texts become one string, in which each match is put between two marks. Split at the marks, it
// is gaps and matches in turn. Two marks in a row end a text, or stand for a mark that it held.
TextMatches FindLiterals(Builder& b, Value* texts, const std::vector<std::string>& literals) {
  if (literals.size() == 1) {
    const TextRows rows = SplitAt(b, texts, literals[0]);
    return {rows.pieces, SeparatorsAfter(b, rows, literals[0]), rows.splits};
  }
  const std::string mark = MarkBeside(literals);
  const TextRows parts = SplitAt(b, texts, mark);
  // What follows the last part is cut off in the end. It keeps the string from being empty.
  Value* marked = AllJoined(
      b, b.Concat({Joined(b, parts.pieces, Text(b, mark + mark)), Texts(b, {"?" + mark + mark})}));
  for (const std::string& literal : literals) {
    if (literal == mark) continue;
    marked = AllJoined(
        b, Joined(b, PiecesOfOne(b, marked, literal), Text(b, absl::StrCat(mark, literal, mark))));
  }
  Value* pieces = PiecesOfOne(b, marked, mark);
  const auto every_other = [&](int64_t first, Value* end) {
    return b.Slice(pieces, b.Vector({first}), end, {0}, b.Vector({2}));
  };
  Value* unmatched = TruePositions(b, b.Not(IsNotEmpty(b, every_other(1, b.Vector({kToTheEnd})))));
  Value* part_ends = RowsBetween(b, unmatched, b.Vector({0}), RowCount(b, parts.pieces));
  Value* splits = b.Gather(b.Concat({b.Vector({0}), b.Add(part_ends, 1)}), parts.splits);
  Value* end = b.Mul(b.Gather(splits, b.Vector({-1})), 2);
  TextMatches found = {every_other(0, end), every_other(1, end), splits};
  Value*& with_marks = std::ranges::count(literals, mark) > 0 ? found.matches : found.gaps;
  with_marks = b.Op("ScatterElements",
                    {with_marks, part_ends,
                     Joined(b, b.Gather(with_marks, part_ends), SeparatorsAfter(b, parts, mark))});
  return found;
}

TextRows UnitsOf(NodeContext& node, Value* texts, TextUnit unit) {
  Builder& b = node.builder();
  if (SplitsWithExtensions(node))
    return unit == TextUnit::kByte ? ExtensionSplit(node, texts, "", true)
                                   : ExtensionCharacters(node, texts);
  // Before hundreds of loops are built in vain.
  node.RequireOpset(kFirstOpsetWithText, "StringSplit");
  std::vector<std::string> beginnings = SingleBytes(0, 256);
  if (unit == TextUnit::kCharacter)
    beginnings.erase(beginnings.begin() + 0x80, beginnings.begin() + 0xc0);
  const TextMatches found = FindLiterals(b, texts, beginnings);
  Value* units = found.matches;
  // The other bytes of a character are the gap of the next entry.
  if (unit == TextUnit::kCharacter)
    units = Joined(b, units, b.Slice(b.Concat({found.gaps, Texts(b, {""})}), 0, 1, kToTheEnd));
  return KeptPieces(b, {units, found.splits}, IsNotEmpty(b, found.matches));
}

std::vector<std::string> SingleBytes(int begin, int end) {
  std::vector<std::string> bytes;
  for (int byte = begin; byte < end; ++byte) bytes.emplace_back(1, static_cast<char>(byte));
  return bytes;
}

}  // namespace tf2onnx
