// The StringToHashBucket ops, and Fingerprint.
#include "handlers/tensorflow/hashing/string_hashes.h"

#include <algorithm>

#include "base/limits.h"
#include "handlers/extensions.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/hashing/text_pieces.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

// Joining takes a table whose size is the square of the length.
constexpr int64_t kLongestJoinedText = 256;

Value* AllElements(Builder& b, Value* x) {
  return x->has_rank() ? AsVector(b, x) : b.Reshape(x, Ints{-1});
}

uint64_t HashOfKnown(const HashFunction& function, std::string_view text) {
  if (function.kind == HashFunction::Kind::kMurmur) return MurmurHash(text);
  return function.kind == HashFunction::Kind::kSip ? SipHash(text, function.key) : FarmHash(text);
}

Word HashesOfRuns(const NodeContext& node, const HashFunction& function, const ByteRuns& runs) {
  if (function.kind == HashFunction::Kind::kMurmur) return MurmurHash(node, runs);
  return function.kind == HashFunction::Kind::kSip ? SipHash(node, runs, function.key)
                                                   : FarmHash(node, runs);
}

Word HashesOfColumns(const NodeContext& node, const HashFunction& function,
                     const ByteColumns& columns) {
  if (function.kind == HashFunction::Kind::kFarm && columns.longest <= kFarmBlock)
    return FarmHash(Message(node, columns));
  return HashesOfRuns(node, function, RunsOfColumns(node.builder(), columns));
}

// It has the shape of `like`, and is int64.
Value* BucketsOf(Builder& b, const Word& hash, int64_t buckets, Value* like) {
  Value* bits = buckets > 0 ? b.Binary("Mod", hash.In(b), buckets) : hash.In(b);
  bits = b.Int64(bits);
  return b.Refine(b.Reshape(bits, b.ShapeOf(like)), like->type.shape);
}

Value* HashesOfPiece(const NodeContext& node, const TextPiece& piece, const HashFunction& function,
                     int64_t buckets) {
  Builder& b = node.builder();
  Value* of_numbers = nullptr;
  if (piece.numbers != nullptr) {
    const ByteColumns digits = DecimalColumns(b, AllElements(b, piece.numbers));
    of_numbers = BucketsOf(b, HashesOfColumns(node, function, digits), buckets, piece.numbers);
    if (piece.entries == nullptr) return of_numbers;
  }
  Ints hashes;
  for (const std::string& text : piece.table) {
    const uint64_t hash = HashOfKnown(function, text);
    hashes.push_back(static_cast<int64_t>(buckets > 0 ? hash % buckets : hash));
  }
  Value* looked_up = b.Gather(b.Vector(hashes), piece.entries);
  return of_numbers != nullptr ? b.Where(b.Less(piece.entries, 0), of_numbers, looked_up)
                               : looked_up;
}

// Nothing if the strings are all empty, or could be too long.
std::optional<ByteColumns> ColumnsOfPieces(Builder& b, const std::vector<TextPiece>& pieces) {
  std::optional<ByteColumns> joined;
  const auto append = [&](const ByteColumns& more) {
    joined = joined ? JoinedColumns(b, *joined, more) : more;
  };
  for (const TextPiece& piece : pieces) {
    std::vector<std::string> table = piece.table;
    if (std::ranges::any_of(table,
                            [](const auto& text) { return std::ssize(text) > kLongestJoinedText; }))
      return std::nullopt;
    // Where a piece holds both kinds, each counts as empty in the places of the other.
    if (piece.numbers != nullptr) {
      ByteColumns digits = DecimalColumns(b, AllElements(b, piece.numbers));
      if (piece.entries != nullptr) {
        digits.lengths = b.Mul(digits.lengths, b.Int64(b.Less(AllElements(b, piece.entries), 0)));
        digits.shortest = 0;
        table.emplace_back();
      }
      append(digits);
    }
    if (!std::ranges::all_of(table, &std::string::empty))
      append(TableColumns(b, table, AllElements(b, piece.entries)));
    if (joined && joined->longest > kLongestJoinedText) return std::nullopt;
  }
  return joined;
}

Value* StringToHashBucket(NodeContext& node) {
  Builder& b = node.builder();
  Value* text = node.input(0);
  if (text->dtype() != DType::kString) FailInvalid("it takes strings, not ", ToString(text->type));
  const int64_t buckets = node.attr<int64_t>("num_buckets");
  if (buckets < 1) FailInvalid("it needs at least one bucket");
  if (buckets == 1) return b.Expand(b.Scalar(DType::kInt64, 0), b.ShapeOf(text));
  HashFunction function;
  if (node.op() == "StringToHashBucket") function.kind = HashFunction::Kind::kMurmur;
  if (node.op() == "StringToHashBucketStrong") function = KeyedHash(node.attr<Ints>("key"));
  return StringHashes(node, text, function, buckets);
}

// What TensorFlow's optimizer makes of AsString and StringToHashBucketFast.
Value* IntegersToHashBucket(NodeContext& node) {
  Builder& b = node.builder();
  if (!IsInteger(node.input(0)->dtype())) FailInvalid("it takes only integers");
  NodeContext on_text = node.With({b.Cast(node.input(0), DType::kString)}, b);
  return StringToHashBucket(on_text);
}

Value* Fingerprint(NodeContext& node) {
  Builder& b = node.builder();
  const Tensor* method = node.input(1)->constant();
  // There is no other method, so one that is given at run time must be this.
  if (method != nullptr && (method->dtype() != DType::kString ||
                            method->strings() != std::vector<std::string>{"farmhash64"})) {
    FailInvalid("its method must be 'farmhash64'");
  }
  Value* x = node.input(0);
  const bool has_strings = x->dtype() == DType::kString;
  if (IsFloat(x->dtype())) FailUnsupported("floats are not supported: ONNX can't read their bits");
  if (x->rank() == 0) FailInvalid("it takes no scalar");
  const Dim row = ElementCount(Dims(x->dims().begin() + 1, x->dims().end()));
  if (!row.is_static()) Fail(ErrorKind::kNotStatic, "the size of its rows must be known");
  const int64_t size = has_strings ? 8 : SizeOf(x->dtype());
  if (row.value() < 1 || row.value() > kLongestIndexList)
    FailUnsupported("its rows must have 1 to ", kLongestIndexList, " elements");

  if (has_strings) x = StringHashes(node, x, {});
  x = b.RefineAxis(b.Reshape(x, Ints{-1, row.value()}), 0, node.input(0)->dim(0));
  // Several strings in a row are hashed by their hashes.
  Value* hashes = has_strings && row.Is(1) ? AsVector(b, x) : MemoryHashes(node, x, size, {});
  return b.Transpose(LowBytes(b, hashes, 8), {1, 0});
}

}  // namespace

Value* StringHashes(const NodeContext& node, Value* text, const HashFunction& function,
                    int64_t buckets) {
  Builder& b = node.builder();
  std::string why = "standard ONNX can hash only strings that are made from integers and constants";
  if (const std::optional<std::vector<TextPiece>> pieces = PiecesOfText(b, text)) {
    if (pieces->size() == 1) return HashesOfPiece(node, pieces->front(), function, buckets);
    if (const std::optional<ByteColumns> joined = ColumnsOfPieces(b, *pieces))
      return BucketsOf(b, HashesOfColumns(node, function, *joined), buckets, pieces->front().any());
    why = absl::StrCat("standard ONNX can hash joined strings only of 1 to ", kLongestJoinedText,
                       " bytes");
  }
  RequireExtensions(node, why);
  const ByteRuns runs = RunsOfStrings(node, AllElements(b, text));
  return BucketsOf(b, HashesOfRuns(node, function, runs), buckets, text);
}

Value* MemoryHashes(const NodeContext& node, Value* rows, int64_t size,
                    const HashFunction& function) {
  return HashesOfColumns(node, function, MemoryColumns(node.builder(), rows, size)).AsVector();
}

HashFunction KeyedHash(const Ints& key) {
  if (key.size() != 2) FailInvalid("its key must be two numbers");
  return {HashFunction::Kind::kSip, {static_cast<uint64_t>(key[0]), static_cast<uint64_t>(key[1])}};
}

void RegisterStringHashes(Registry& registry) {
  registry.Add({"StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong"},
               StringToHashBucket);
  registry.Add("_TensorToHashBucketFast", IntegersToHashBucket);
  registry.Add("Fingerprint", Fingerprint);
  registry.Limit("Fingerprint", "no floats; rows of a known size");
  registry.Limit(
      {"Fingerprint", "StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong"},
      "strings not made from integers and constants need onnxruntime-extensions, and then end at a "
      "zero byte");
}

}  // namespace tf2onnx
