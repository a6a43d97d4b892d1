// Ops on the bytes or the characters of strings.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/text/strings.h"
#include "handlers/tensorflow/text/text_matches.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// In UTF-8, each byte after a character's first is 0x80 plus a digit of base 64. The first byte
// holds the highest digit, plus an offset that tells how many follow.
constexpr int64_t kFollowerOffset = 0x80;
constexpr int64_t kFollowerBase = 64;
constexpr int64_t kMostFollowers = 3;
Value* LeadOffsets(Builder& b, Value* followers) {
  return b.Gather(b.Vector({0, 0xc0, 0xe0, 0xf0}), followers);
}

// For each element, how many of the bounds it reaches.
Value* BoundsReached(Builder& b, Value* x, const Ints& bounds) {
  Value* count = b.Scalar(DType::kInt64, 0);
  for (const int64_t bound : bounds) count = b.Add(count, b.Int64(b.Less(bound - 1, x)));
  return count;
}

TextUnit UnitOf(const NodeContext& node) {
  const auto& unit = node.attr<std::string>("unit");
  if (!IsOneOf(unit, {"BYTE", "UTF8_CHAR"})) FailInvalid("it has the unknown unit '", unit, "'");
  return unit == "BYTE" ? TextUnit::kByte : TextUnit::kCharacter;
}

Value* StringLength(NodeContext& node) {
  Builder& b = node.builder();
  Value* counts = PieceCounts(b, UnitsOf(node, FlatTexts(node), UnitOf(node)).splits);
  return ShapedAs(b, b.Cast(counts, DType::kInt32), node.input(0));
}

Value* Substr(NodeContext& node) {
  Builder& b = node.builder();
  const TextUnit unit = UnitOf(node);
  Value* texts = FlatTexts(node);
  const TextRows units = UnitsOf(node, texts, unit);
  Value* counts = ShapedAs(b, PieceCounts(b, units.splits), node.input(0));
  Value* starts = ShapedAs(b, b.Slice(units.splits, 0, 0, -1), node.input(0));
  Value* position = b.Int64(node.input(1));
  Value* length = b.Int64(node.input(2));
  Value* first = b.Where(b.Less(position, 0), b.Add(position, counts), position);
  Value* rest = b.Sub(counts, first);
  // A negative length takes all remaining bytes, but no characters.
  Value* if_negative = unit == TextUnit::kByte ? rest : b.Scalar(DType::kInt64, 0);
  Value* taken =
      b.Where(b.Less(length, 0), if_negative, b.Where(b.Less(length, rest), length, rest));
  Value* splits = SplitsOf(b, b.Reshape(taken, Ints{-1}));
  const RaggedPositions at = PositionsWithin(b, splits);
  Value* begins = b.Reshape(b.Expand(b.Add(starts, first), b.ShapeOf(taken)), Ints{-1});
  Value* pieces = b.Gather(units.pieces, b.Add(b.Gather(begins, at.rows), at.places));
  return ShapedAs(b, JoinedRows(node, {pieces, splits}), taken);
}

// Whether faulty characters are dropped. If not, they are replaced.
bool DropsFaults(const NodeContext& node) { return node.attr<std::string>("errors") == "ignore"; }

void RequireUtf8(const NodeContext& node, const char* attribute) {
  const auto& encoding = node.attr<std::string>(attribute);
  if (!IsOneOf(absl::AsciiStrToUpper(encoding), {"UTF-8", "UTF8"}))
    FailUnsupported("only UTF-8 is supported, not '", encoding, "'");
}

// `bytes` are numbers, and `firsts` the positions at which characters begin.
Value* CodePointsAt(Builder& b, Value* bytes, Value* firsts) {
  Value* lead = b.Gather(bytes, firsts);
  Value* followers = BoundsReached(b, lead, {0xc0, 0xe0, 0xf0});
  Value* padded = b.Concat({bytes, b.Vector(Ints(kMostFollowers, 0))});
  Value* points = b.Sub(lead, LeadOffsets(b, followers));
  for (int64_t i = 1; i <= kMostFollowers; ++i) {
    Value* digit = b.Sub(b.Gather(padded, b.Add(firsts, i)), kFollowerOffset);
    points = b.Where(b.Less(followers, i), points, b.Add(b.Mul(points, kFollowerBase), digit));
  }
  return points;
}

Values UnicodeDecode(NodeContext& node) {
  Builder& b = node.builder();
  RequireUtf8(node, "input_encoding");
  const TextRows units = UnitsOf(node, FlatTexts(node), TextUnit::kByte);
  Attributes numbers = {{"values_int64s", Iota(0, 256)}, {"default_int64", 0}};
  numbers.Set("keys_strings", SingleBytes(0, 256));
  Value* bytes = b.Op("LabelEncoder", {units.pieces}, numbers);
  Value* is_first = b.Or(b.Less(bytes, kFollowerOffset), b.Less(0xbf, bytes));
  const bool faults_controls = node.attr<bool>("replace_control_characters");
  if (faults_controls && DropsFaults(node)) is_first = b.And(is_first, b.Less(0x1f, bytes));
  Value* firsts = TruePositions(b, is_first);
  Value* points = CodePointsAt(b, bytes, firsts);
  if (faults_controls)
    points = b.Where(b.Less(0x1f, points), points, node.attr<int64_t>("replacement_char"));
  Value* splits = b.Gather(SplitsOf(b, b.Int64(is_first)), units.splits);
  Values results = {b.Cast(splits, node.output_dtype(0)), b.Cast(points, DType::kInt32)};
  if (node.output_count() > 2)
    results.push_back(b.Gather(PositionsWithin(b, units.splits).places, firsts));
  return results;
}

// A string for each code point.
Value* AsCharacters(Builder& b, Value* points) {
  Value* table = Texts(b, SingleBytes(0, 256));
  Value* followers = BoundsReached(b, points, {0x80, 0x800, 0x10000});
  Value* tail = Text(b, "");
  for (int64_t i = 0; i < kMostFollowers; ++i) {
    Value* follows = b.Less(i, followers);
    Value* byte = b.Gather(table, b.Add(b.Binary("Mod", points, kFollowerBase), kFollowerOffset));
    tail = Joined(b, b.Where(follows, byte, Text(b, "")), tail);
    points = b.Where(follows, b.Div(points, kFollowerBase), points);
  }
  return Joined(b, b.Gather(table, b.Add(points, LeadOffsets(b, followers))), tail);
}

Value* UnicodeEncode(NodeContext& node) {
  Builder& b = node.builder();
  RequireUtf8(node, "output_encoding");
  const int64_t replacement = node.attr<int64_t>("replacement_char");
  // Those before the surrogates, and those after them.
  const Ints valid_ranges = {0, 0xd800, 0xe000, 0x110000};
  if ((std::ranges::upper_bound(valid_ranges, replacement) - valid_ranges.begin()) % 2 == 0)
    FailUnsupported("its replacement_char is no character");
  Value* points = b.Int64(node.input_of_rank(0, 1));
  Value* is_valid = b.Equal(b.Binary("Mod", BoundsReached(b, points, valid_ranges), 2), 1);
  TextRows rows = {AsCharacters(b, b.Where(is_valid, points, replacement)),
                   b.Int64(node.input_of_rank(1, 1))};
  if (DropsFaults(node)) rows = KeptPieces(b, rows, is_valid);
  return JoinedRows(node, rows);
}

}  // namespace

void RegisterCharacters(Registry& registry) {
  registry.Add("StringLength", StringLength);
  registry.Add("Substr", Substr);
  const OpNames decoding = {"UnicodeDecode", "UnicodeDecodeWithOffsets"};
  registry.Add(decoding, UnicodeDecode);
  registry.Limit(decoding, "only valid UTF-8; needs ai.onnx.ml");
  registry.Add("UnicodeEncode", UnicodeEncode);
  registry.Limit("UnicodeEncode", "only UTF-8");
}

}  // namespace tf2onnx
