// Ops that replace or remove parts of each string.
#include "handlers/tensorflow/text/string_replacements.h"

#include "absl/strings/str_cat.h"
#include "base/limits.h"
#include "base/printable.h"
#include "handlers/extensions.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/text/extension_strings.h"
#include "handlers/tensorflow/text/simple_pattern.h"
#include "handlers/tensorflow/text/strings.h"
#include "handlers/tensorflow/text/text_matches.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

TextMatches FindBytes(Builder& b, Value* texts, const std::string& bytes) {
  std::vector<std::string> literals;
  for (const char byte : bytes) literals.emplace_back(1, byte);
  return FindLiterals(b, texts, literals);
}

TextMatches FindCharacters(NodeContext& node, Value* texts, const std::string& pattern) {
  Builder& b = node.builder();
  const TextRows all = UnitsOf(node, texts, TextUnit::kCharacter);
  Value* is_match = b.Op("RegexFullMatch", {all.pieces}, {{"pattern", pattern}});
  return {b.Where(is_match, Text(b, ""), all.pieces), b.Where(is_match, all.pieces, Text(b, "")),
          all.splits};
}

// For each entry, how many flags of its row are set up to and including it, and how many after it.
std::pair<Value*, Value*> FlagsAround(Builder& b, Value* flags, Value* splits) {
  Value* totals = SplitsOf(b, b.Int64(flags));
  Value* so_far = b.Slice(totals, 0, 1, kToTheEnd);
  Value* at_splits = b.Gather(totals, splits);
  Value* rows = PositionsWithin(b, splits).rows;
  return {b.Sub(so_far, b.Gather(at_splits, rows)),
          b.Sub(b.Gather(at_splits, b.Add(rows, 1)), so_far)};
}

TextMatches WithTouchingMatchesJoined(NodeContext& node, const TextMatches& found) {
  Builder& b = node.builder();
  Value* is_match = IsNotEmpty(b, found.matches);
  Value* follows_match =
      b.And(b.Slice(b.Concat({b.Unsqueeze(b.Scalar(DType::kBool, 0), {0}), is_match}), 0, 0, -1),
            b.Less(0, PositionsWithin(b, found.splits).places));
  Value* is_first = b.Or(b.Not(b.And(is_match, follows_match)), IsNotEmpty(b, found.gaps));
  const TextRows gaps = KeptPieces(b, {found.gaps, found.splits}, is_first);
  Value* runs = b.Concat({TruePositions(b, is_first), RowCount(b, is_first)});
  return {gaps.pieces, JoinedRows(node, {found.matches, runs}), gaps.splits};
}

// `around` has the texts between which the rewrite repeats the match.
Value* Rewritten(NodeContext& node, const TextMatches& found,
                 const std::vector<std::string>& around, bool replaces_all) {
  Builder& b = node.builder();
  if (replaces_all && around == std::vector<std::string>{""})
    return JoinedRows(node, {found.gaps, found.splits});
  Value* is_replaced = IsNotEmpty(b, found.matches);
  if (!replaces_all)
    is_replaced = b.And(is_replaced, b.Equal(FlagsAround(b, is_replaced, found.splits).first, 1));
  Value* rewrite = Text(b, around[0]);
  for (size_t i = 1; i < around.size(); ++i)
    rewrite = Joined(b, Joined(b, rewrite, found.matches), Text(b, around[i]));
  return JoinedRows(
      node, {Joined(b, found.gaps, b.Where(is_replaced, rewrite, found.matches)), found.splits});
}

// Null, with the reason in `why_not`, if it takes an engine for regular expressions.
Value* ReplacedBySplitting(NodeContext& node, Value* texts, const std::string& pattern,
                           const std::string& rewrite, std::string& why_not) {
  const std::optional<SimplePattern> simple = ParseSimplePattern(pattern);
  if (!simple) {
    why_not = absl::StrCat("its pattern '", Escaped(pattern),
                           "' is more than literals or a class of characters, and ONNX has no op "
                           "that replaces a regular expression");
    return nullptr;
  }
  const auto around = ParseRewrite(rewrite, simple->is_captured);
  if (!around || std::ssize(*around) > kMostUnrolledSteps) {
    why_not = absl::StrCat("its rewrite '", Escaped(rewrite), "' for the pattern '",
                           Escaped(pattern), "' takes other parts of a match than the whole");
    return nullptr;
  }
  TextMatches found = simple->literals.empty()
                          ? FindCharacters(node, texts, simple->character)
                          : FindLiterals(node.builder(), texts, simple->literals);
  if (simple->repeats) found = WithTouchingMatchesJoined(node, found);
  return Rewritten(node, found, *around, node.attr<bool>("replace_global"));
}

Value* RegexReplace(NodeContext& node) {
  Builder& b = node.builder();
  const auto argument = [&](int64_t input, const char* name) {
    if (node.op() == "StaticRegexReplace") return Text(b, node.attr<std::string>(name));
    if (node.input(input)->dtype() != DType::kString) FailInvalid("its ", name, " is no string");
    return node.scalar_input(input);
  };
  Value* pattern = argument(1, "pattern");
  Value* rewrite = argument(2, "rewrite");
  Value* texts = FlatTexts(node);
  Value* replaced = nullptr;
  std::string why_not = "its pattern and its rewrite must be constant";
  if (pattern->constant() && rewrite->constant() && !SplitsWithExtensions(node)) {
    replaced = ReplacedBySplitting(node, texts, pattern->constant()->strings()[0],
                                   rewrite->constant()->strings()[0], why_not);
  }
  if (replaced == nullptr) {
    RequireExtensions(node, why_not);
    replaced = ExtensionReplace(node, texts, pattern, rewrite, node.attr<bool>("replace_global"));
  }
  return ShapedAs(b, replaced, node.input(0));
}

Value* StringStrip(NodeContext& node) {
  Builder& b = node.builder();
  Value* texts = FlatTexts(node);
  if (SplitsWithExtensions(node)) {
    Value* margins = Text(b, "^[[:space:]]+|[[:space:]]+$");
    return ShapedAs(b, ExtensionReplace(node, texts, margins, Text(b, ""), true), node.input(0));
  }
  const TextMatches found = FindBytes(b, texts, kAsciiWhitespace);
  const auto [before, after] = FlagsAround(b, IsNotEmpty(b, found.gaps), found.splits);
  Value* inner = b.Where(b.And(b.Less(0, before), b.Less(0, after)), found.matches, Text(b, ""));
  return ShapedAs(b, JoinedRows(node, {Joined(b, found.gaps, inner), found.splits}), node.input(0));
}

}  // namespace

Value* WithBytesReplaced(NodeContext& node, Value* texts, const std::string& bytes,
                         const std::string& replacement) {
  if (bytes.empty()) return texts;
  return Rewritten(node, FindBytes(node.builder(), texts, bytes), {replacement}, true);
}

void RegisterStringReplacements(Registry& registry) {
  const OpNames replacing = {"RegexReplace", "StaticRegexReplace"};
  registry.Add(replacing, RegexReplace);
  registry.Limit(replacing,
                 "constant literals or a class of characters; other patterns need ai.onnx.contrib");
  registry.Add("StringStrip", StringStrip);
}

}  // namespace tf2onnx
