#include "handlers/keras/preprocessing/lookups.h"
#include "handlers/keras/preprocessing/parts.h"
#include "handlers/tensorflow_step.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

Value* StandardizedTexts(LayerCall& call, Value* texts) {
  const Argument setting = call.setting("standardize");
  if (setting.is_none()) return texts;
  if (setting.one_of({"lower", "lower_and_strip_punctuation", "strip_punctuation"}) != "lower") {
    FailUnsupported(
        "it strips punctuation, and ONNX has no op that replaces text; strip it before the model, "
        "and use standardize='lower'");
  }
  return call.Tf("StringLower", {texts});
}

// A row for each text, of `length` entries, or for -1 of as many as the longest text has words.
Value* EntriesOfWords(LayerCall& call, const TokenTable& table, Value* texts, int64_t length,
                      int64_t padding) {
  Builder& b = call.builder();
  Value* at_whitespace = b.Constant(Tensor::FromStrings({}, {""}));
  const Values words = TensorFlowStep(call.node(), "StringSplitV2", {texts, at_whitespace}, {},
                                      {DType::kInt64, DType::kString, DType::kInt64});
  const std::vector<std::string> partitions = {"FIRST_DIM_SIZE", "VALUE_ROWIDS"};
  Value* rows =
      call.Tf("RaggedTensorToTensor",
              {b.Vector({-1, length}), table.EntriesOf(words[1]), b.Scalar(DType::kInt64, padding),
               SizeAlong(b, texts, 0), ColumnOf(b, words[0], 0)},
              {{"row_partition_types", partitions}}, DType::kInt64);
  return b.Refine(rows, Dims{texts->dim(0), length < 0 ? Dim() : Dim(length)});
}

Value* SplitAndLookedUp(LayerCall& call, const TokenTable& table, Value* texts, int64_t length) {
  Builder& b = call.builder();
  if (call.setting("split").one_of({"whitespace", "character"}) == "character")
    FailUnsupported("it splits into characters, which ONNX has no op for");
  if (texts->rank() > 1) {
    if (!Compatible(Dims{texts->dim(-1)}, Dims{1}))
      FailInvalid("it splits one text in each row, but is given ", ToString(texts->type));
    texts = b.Squeeze(b.RefineAxis(texts, texts->rank() - 1, 1), {texts->rank() - 1});
  }
  const bool counts = table.mode() != "int";
  if (table.mode() == "one_hot" || texts->rank() == 0 || (counts && texts->rank() > 1))
    FailUnsupported("it can't split ", ToString(texts->type), " in the mode '", table.mode(), "'");
  Value* rows = EntriesOfWords(call, table, AsVector(b, texts), length, counts ? -1 : 0);
  return texts->rank() == 1 ? rows
                            : b.Reshape(rows, b.Concat({b.ShapeOf(texts), b.Sizes(rows, {1})}));
}

Value* CutOrPaddedTo(Builder& b, Value* entries, int64_t length) {
  if (entries->rank() == 0) FailInvalid("its input has no axes");
  const int64_t last = entries->rank() - 1;
  Value* cut = b.Slice(entries, last, 0, length);
  Value* padded = PaddedFrom(b, cut, last, b.Vector({0}), b.Sub(length, b.Sizes(cut, {last})));
  return b.RefineAxis(padded, last, length);
}

Value* TextVectorizationLayer(LayerCall& call) {
  if (call.setting("ragged").flag() || call.setting("output_mode").is_none())
    FailUnsupported("its result is ragged, which ONNX has no type for");
  if (!call.setting("ngrams").is_none()) FailUnsupported("ngrams are not supported");
  const KerasJson empty_text = "";
  const TokenTable table(call, DType::kString, Argument(empty_text, "mask_token", call.node()), 1);
  Value* texts = call.input();
  if (texts->dtype() != DType::kString)
    FailInvalid("it takes strings, not ", ToString(texts->type));
  texts = StandardizedTexts(call, texts);
  const Argument wanted = call.setting("output_sequence_length");
  const int64_t length =
      wanted.is_none() || table.mode() != "int" ? -1 : SizeSetting(wanted, INT32_MAX);
  Value* entries = nullptr;
  if (call.setting("split").is_none()) {
    entries = table.EntriesOf(texts);
    if (length >= 0) entries = CutOrPaddedTo(call.builder(), entries, length);
  } else {
    entries = SplitAndLookedUp(call, table, texts, length);
  }
  if (table.mode() == "int") return entries;
  const bool gives_integers = call.is_keras3() && table.mode() != "tf_idf";
  return table.Encoded(entries, gives_integers ? DType::kInt64 : DType::kFloat32);
}

}  // namespace

void RegisterKerasTextVectorization(Registry& registry) {
  AddLayer(registry, "TextVectorization", TextVectorizationLayer);
  registry.Limit(
      "TextVectorization",
      "standardize is 'lower' or None; split is 'whitespace' or None; no ngrams, no ragged "
      "result, no vocabulary in another file");
}

}  // namespace tf2onnx
