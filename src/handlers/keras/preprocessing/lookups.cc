// IntegerLookup and StringLookup.
#include "handlers/keras/preprocessing/lookups.h"

#include "absl/container/flat_hash_set.h"
#include "base/limits.h"
#include "handlers/keras/preprocessing/categories.h"
#include "handlers/keras/preprocessing/hashing.h"
#include "handlers/keras/preprocessing/parts.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

// Joins vectors of strings, or of int64.
Tensor JoinedTokens(const std::vector<Tensor>& parts) {
  if (parts[0].dtype() != DType::kString) return Concatenated(parts, 0);
  std::vector<std::string> all;
  for (const Tensor& part : parts)
    all.insert(all.end(), part.strings().begin(), part.strings().end());
  const Ints shape = {std::ssize(all)};
  return Tensor::FromStrings(shape, std::move(all));
}

template <typename Key, typename Token>
std::vector<Token> DistinctTokens(std::vector<Token> tokens) {
  if (absl::flat_hash_set<Key>(tokens.begin(), tokens.end()).size() != tokens.size())
    FailInvalid("its vocabulary repeats a token, or holds its mask_token");
  return tokens;
}

// Keras 3 ignores the layer's dtype, and so does Keras 2 before 2.8.
DType LookupResultType(const LayerCall& call, const std::string& mode) {
  const DType given = call.policy().compute;
  const bool is_honoured = !call.is_keras3() && call.version().IsAtLeast(2, 8);
  if (mode == "int") return is_honoured && IsInteger(given) ? given : DType::kInt64;
  if (call.is_keras3()) return mode == "tf_idf" ? DType::kFloat32 : DType::kInt64;
  return is_honoured && IsNumberOrBool(given) ? given : DType::kFloat32;
}

Value* LookupLayer(LayerCall& call) {
  Builder& b = call.builder();
  const bool has_strings = call.op() == "StringLookup";
  const DType token_type =
      has_strings ? DType::kString : call.setting("vocabulary_dtype").dtype(DType::kInt64);
  if (!has_strings && !IsInteger(token_type)) FailUnsupported("its tokens must be whole numbers");
  const int64_t unknown_count = call.setting("num_oov_indices").integer(1);
  const TokenTable table(call, token_type, call.setting("mask_token"), unknown_count);
  const Argument unknown = call.setting("oov_token");
  call.Ignore({"oov_method", "salt"});
  if (call.setting("invert").flag()) {
    if (table.mode() != "int") FailInvalid("it can invert only in the mode 'int'");
    return b.Cast(table.TokensOf(b.Int64(NumbersAsGiven(call)), unknown), token_type);
  }
  Value* x = has_strings ? call.input() : b.Int64(b.Cast(NumbersAsGiven(call), token_type));
  Value* entries = table.EntriesOf(x);
  const DType dtype = LookupResultType(call, table.mode());
  return table.mode() == "int" ? b.Cast(entries, dtype) : table.Encoded(entries, dtype);
}

}  // namespace

TokenTable::TokenTable(LayerCall& call, DType token_type, const Argument& mask,
                       int64_t unknown_count)
    : call_(call), mode_(OutputModeOf(call)), unknown_count_(unknown_count) {
  call.Ignore({"encoding", "max_tokens", "pad_to_max_tokens", "given_idf_weights"});
  const Value* vocabulary = call.stored_weight("vocabulary", Dims(1));
  const DType stored = token_type == DType::kString ? DType::kString : DType::kInt64;
  if (vocabulary == nullptr || vocabulary->constant() == nullptr || vocabulary->dtype() != stored)
    FailInvalid("it lacks its vocabulary");
  tokens_ = *vocabulary->constant();
  if (tokens_.size() == 0) FailInvalid("its vocabulary is empty; adapt() the layer before saving");
  if (unknown_count < 0 || unknown_count > kLongestIndexList)
    FailUnsupported("its num_oov_indices must be between 0 and ", kLongestIndexList);
  if (!mask.is_none()) mask_ = OneToken(mask);
}

Tensor TokenTable::OneToken(const Argument& token) const {
  if (tokens_.dtype() == DType::kString) return Tensor::FromStrings({1}, {token.text()});
  if (!token.is_integer()) token.Reject("a whole number");
  return Tensor::FromInts(DType::kInt64, {1}, {token.json().get<int64_t>()});
}

Value* TokenTable::EntriesOf(Value* tokens) const {
  constexpr int64_t kNoEntry = -1;
  constexpr int64_t kToBeSpread = -2;
  Builder& b = call_.builder();
  if (tokens->dtype() != tokens_.dtype())
    FailInvalid("it takes ", NameOf(tokens_.dtype()), ", not ", ToString(tokens->type));
  const Tensor keys = mask_ ? JoinedTokens({tokens_, *mask_}) : tokens_;
  Ints entries = Iota(first_token(), first_token() + tokens_.size());
  if (mask_) entries.push_back(mode_ == "int" ? 0 : kNoEntry);
  const int64_t fallback =
      unknown_count_ == 1 ? first_unknown() : (unknown_count_ == 0 ? kNoEntry : kToBeSpread);
  Attributes attributes = {{"default_int64", fallback}};
  attributes.Set("values_int64s", std::move(entries));
  if (keys.dtype() == DType::kString) {
    attributes.Set("keys_strings", DistinctTokens<std::string_view>(keys.strings()));
  } else {
    attributes.Set("keys_int64s", DistinctTokens<int64_t>(keys.ToInts()));
  }
  Value* found = b.Op("LabelEncoder", {tokens}, std::move(attributes));
  if (unknown_count_ <= 1) return found;
  const bool hashes = tokens->dtype() == DType::kString ||
                      call_.setting("oov_method").one_of({"floormod", "farmhash"}) == "farmhash";
  Value* spread = hashes ? HashedToBins(call_, tokens, unknown_count_)
                         : call_.Tf("FloorMod", {tokens, b.Scalar(DType::kInt64, unknown_count_)});
  return b.Where(b.Equal(found, kToBeSpread), b.Add(spread, first_unknown()), found);
}

Value* TokenTable::TokensOf(Value* entries, const Argument& unknown) const {
  Builder& b = call_.builder();
  // All entries for unknown tokens, and all that are out of range, read the first of these.
  std::vector<Tensor> parts = {OneToken(unknown), tokens_};
  Value* is_token =
      b.And(b.Less(first_token() - 1, entries), b.Less(entries, first_token() + tokens_.size()));
  Value* places = b.Where(is_token, b.Sub(entries, first_token() - 1), 0);
  if (mask_) {
    parts.push_back(*mask_);
    places = b.Where(b.Equal(entries, 0), tokens_.size() + 1, places);
  }
  return b.Gather(b.Constant(JoinedTokens(parts)), places);
}

int64_t TokenTable::Depth() const {
  return call_.setting("pad_to_max_tokens").flag()
             ? SizeSetting(call_.setting("max_tokens"), INT32_MAX)
             : first_token() + tokens_.size();
}

Value* TokenTable::Encoded(Value* entries, DType dtype) const {
  CategoryVectors how;
  how.mode = mode_ == "tf_idf" ? "count" : mode_;
  how.depth = Depth();
  how.dtype = dtype;
  how.drops_only_axis = !call_.version().IsAtLeast(3, 4);
  return Weighted(AsCategoryVectors(call_, entries, how));
}

Value* TokenTable::EncodedRows(Value* entries, Value* splits, DType dtype) const {
  Builder& b = call_.builder();
  Value* no_weights = b.Constant(Tensor::FromInts(dtype, {0}, {}));
  return Weighted(call_.Tf("RaggedBincount",
                           {splits, entries, b.Scalar(DType::kInt64, Depth()), no_weights},
                           {{"binary_output", mode_ == "multi_hot"}}, dtype));
}

Value* TokenTable::Weighted(Value* vectors) const {
  Builder& b = call_.builder();
  if (mode_ != "tf_idf") return vectors;
  Value* weights = call_.stored_weight("idf_weights", Dims{Depth()});
  if (weights == nullptr) {
    Value* given = call_.weight("given_idf_weights", Dims{first_token() + tokens_.size()});
    const int64_t unused = Depth() - given->dim(0).value();
    if (unused < 0) FailInvalid("its vocabulary has more entries than its max_tokens");
    weights = b.Pad(given, b.Vector({0, unused}));
  }
  return b.Mul(vectors, b.Cast(weights, vectors->dtype()));
}

void RegisterKerasLookups(Registry& registry) {
  AddLayer(registry, {"IntegerLookup", "StringLookup"}, LookupLayer);
  registry.Limit({"IntegerLookup", "StringLookup"}, "no vocabulary in another file");
  registry.Limit("StringLookup", "a num_oov_indices above 1 needs onnxruntime-extensions");
}

}  // namespace tf2onnx
