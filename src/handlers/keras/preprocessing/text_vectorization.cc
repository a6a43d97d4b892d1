#include "base/limits.h"
#include "handlers/keras/preprocessing/lookups.h"
#include "handlers/keras/preprocessing/parts.h"
#include "handlers/tensorflow_step.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// A ragged row for each text.
struct TokenRows {
  Value* tokens;
  Value* splits;
};

Value* StandardizedTexts(LayerCall& call, Value* texts) {
  const Argument setting = call.setting("standardize");
  if (setting.is_none()) return texts;
  const std::string steps =
      setting.one_of({"lower", "lower_and_strip_punctuation", "strip_punctuation"});
  if (steps.starts_with("lower")) texts = call.Tf("StringLower", {texts});
  if (!steps.ends_with("strip_punctuation")) return texts;
  return call.Tf("StaticRegexReplace", {texts},
                 {{"pattern", std::string("[[:punct:]]")}, {"rewrite", std::string()}});
}

TokenRows WordsOfTexts(LayerCall& call, Value* texts) {
  Builder& b = call.builder();
  Value* at_whitespace = b.Constant(Tensor::FromStrings({}, {""}));
  const Values words = TensorFlowStep(call.node(), "StringSplitV2", {texts, at_whitespace}, {},
                                      {DType::kInt64, DType::kString, DType::kInt64});
  Value* counts =
      call.Tf("DenseBincount", {ColumnOf(b, words[0], 0), SizeAlong(b, texts, 0), b.Vector({})});
  return {words[1], SplitsOf(b, counts)};
}

TokenRows CharactersOfTexts(LayerCall& call, Value* texts) {
  Builder& b = call.builder();
  const std::string utf8 = "UTF-8";
  const Values decoded = TensorFlowStep(call.node(), "UnicodeDecode", {texts},
                                        {{"input_encoding", utf8}}, {DType::kInt64, DType::kInt32});
  Value* one_each = b.Iota(b.Add(RowCount(b, decoded[1]), 1));
  return {
      call.Tf("UnicodeEncode", {decoded[1], one_each}, {{"output_encoding", utf8}}, DType::kString),
      decoded[0]};
}

// A number stands for all widths up to it.
Ints NGramWidths(LayerCall& call) {
  const Argument setting = call.setting("ngrams");
  return setting.is_sequence() ? setting.integers()
                               : Iota(1, SizeSetting(setting, kMostUnrolledSteps) + 1);
}

TokenRows NGramsOfRows(LayerCall& call, const TokenRows& rows) {
  const Values ngrams = TensorFlowStep(call.node(), "StringNGrams", {rows.tokens, rows.splits},
                                       {{"ngram_widths", NGramWidths(call)},
                                        {"separator", std::string(" ")},
                                        {"left_pad", std::string()},
                                        {"right_pad", std::string()},
                                        {"pad_width", 0},
                                        {"preserve_short_sequences", false}},
                                       {DType::kString, DType::kInt64});
  return {ngrams[0], ngrams[1]};
}

Value* NGramsAlongLastAxis(LayerCall& call, Value* tokens) {
  Builder& b = call.builder();
  if (tokens->rank() == 0) FailInvalid("its input has no axes");
  const int64_t last = tokens->rank() - 1;
  Value* length = b.Sizes(tokens, {last});
  Value* splits = b.Mul(b.Iota(b.Add(SizeBetween(b, tokens, 0, last), 1)), length);
  Value* ngrams = NGramsOfRows(call, {AsVector(b, tokens), splits}).tokens;
  Value* counts = b.Max(b.Sub(b.Add(length, 1), b.Vector(NGramWidths(call))), 0);
  return b.Reshape(
      ngrams, b.Concat({b.Sizes(tokens, Iota(0, last)), b.Reduce("ReduceSum", counts, {0}, true)}));
}

// The rows have `length` entries, or for -1 as many as the longest.
Value* PaddedEntries(LayerCall& call, Value* texts, Value* entries, Value* splits, int64_t length) {
  Builder& b = call.builder();
  const std::vector<std::string> partitions = {"ROW_SPLITS"};
  Value* rows = call.Tf("RaggedTensorToTensor",
                        {b.Vector({-1, length}), entries, b.Scalar(DType::kInt64, 0), splits},
                        {{"row_partition_types", partitions}}, DType::kInt64);
  b.Refine(rows, Dims{Dim(), length < 0 ? Dim() : Dim(length)});
  return b.Reshape(rows, b.Concat({b.ShapeOf(texts), b.Sizes(rows, {1})}));
}

Value* SplitAndLookedUp(LayerCall& call, const TokenTable& table, Value* texts, int64_t length,
                        DType dtype) {
  Builder& b = call.builder();
  if (call.setting("ragged").flag()) {
    FailUnsupported(
        "its result is ragged; export the model as a SavedModel, which gives the values and the "
        "row splits");
  }
  if (texts->rank() > 1) {
    if (!Compatible(Dims{texts->dim(-1)}, Dims{1}))
      FailInvalid("it splits one text in each row, but is given ", ToString(texts->type));
    texts = b.Squeeze(b.RefineAxis(texts, texts->rank() - 1, 1), {texts->rank() - 1});
  }
  const bool counts = table.mode() != "int";
  if (table.mode() == "one_hot" || texts->rank() == 0 || (counts && texts->rank() > 1))
    FailUnsupported("it can't split ", ToString(texts->type), " in the mode '", table.mode(), "'");
  TokenRows rows = call.setting("split").one_of({"whitespace", "character"}) == "character"
                       ? CharactersOfTexts(call, AsVector(b, texts))
                       : WordsOfTexts(call, AsVector(b, texts));
  if (!call.setting("ngrams").is_none()) rows = NGramsOfRows(call, rows);
  Value* entries = table.EntriesOf(rows.tokens);
  if (!counts) return PaddedEntries(call, texts, entries, rows.splits, length);
  return b.RefineAxis(table.EncodedRows(entries, rows.splits, dtype), 0, texts->dim(0));
}

Value* CutOrPaddedTo(Builder& b, Value* entries, int64_t length) {
  if (entries->rank() == 0) FailInvalid("its input has no axes");
  const int64_t last = entries->rank() - 1;
  Value* cut = b.Slice(entries, last, 0, length);
  Value* padded = PaddedFrom(b, cut, last, b.Vector({0}), b.Sub(length, b.Sizes(cut, {last})));
  return b.RefineAxis(padded, last, length);
}

Value* TextVectorizationLayer(LayerCall& call) {
  if (call.setting("output_mode").is_none())
    FailUnsupported("it has no output_mode; export the model as a SavedModel");
  const KerasJson empty_text = "";
  const TokenTable table(call, DType::kString, Argument(empty_text, "mask_token", call.node()), 1);
  Value* texts = call.input();
  if (texts->dtype() != DType::kString)
    FailInvalid("it takes strings, not ", ToString(texts->type));
  texts = StandardizedTexts(call, texts);
  const Argument wanted = call.setting("output_sequence_length");
  const int64_t length =
      wanted.is_none() || table.mode() != "int" ? -1 : SizeSetting(wanted, INT32_MAX);
  const DType dtype =
      call.is_keras3() && table.mode() != "tf_idf" ? DType::kInt64 : DType::kFloat32;
  if (!call.setting("split").is_none()) return SplitAndLookedUp(call, table, texts, length, dtype);

  if (!call.setting("ngrams").is_none()) texts = NGramsAlongLastAxis(call, texts);
  Value* entries = table.EntriesOf(texts);
  const bool may_pad = !call.setting("ragged").flag();
  if (table.mode() != "int") return table.Encoded(entries, dtype);
  if (length < 0) return entries;
  return may_pad ? CutOrPaddedTo(call.builder(), entries, length)
                 : call.builder().Slice(entries, ResolveAxis(-1, entries), 0, length);
}

}  // namespace

void RegisterKerasTextVectorization(Registry& registry) {
  AddLayer(registry, "TextVectorization", TextVectorizationLayer);
  registry.Limit("TextVectorization",
                 "no function as standardize or split, no ragged result, no vocabulary in another "
                 "file");
}

}  // namespace tf2onnx
