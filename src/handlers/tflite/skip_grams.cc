// SKIP_GRAM, which lists the runs of words in a text, with gaps.

#include "base/limits.h"
#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// For each gram that begins at one word, how far its words are from that one. A gram follows those
// that continue it.
void AddGramsAfter(const NodeContext& node, Ints gram, std::vector<Ints>& grams, int64_t& visits) {
  if (++visits > kMostUnrolledSteps) FailUnsupported("it has too many grams for each word");
  const bool is_full = std::ssize(gram) == CountOption(node, "ngram_size");
  for (int64_t skip = 0; !is_full && skip <= node.attr<int64_t>("max_skip_size"); ++skip) {
    Ints longer = gram;
    longer.push_back(gram.back() + 1 + skip);
    AddGramsAfter(node, longer, grams, visits);
  }
  if (is_full || node.attr<bool>("include_all_ngrams")) grams.push_back(std::move(gram));
}

// The kernel takes a space at the very start for a letter, and then drops that word unless it ends
// the text.
Value* WordsOfText(const NodeContext& node) {
  Builder& b = node.builder();
  if (node.input(0)->dtype() != DType::kString) FailInvalid("its input must be a string");
  Value* text = b.Slice(AsVector(b, node.input(0)), 0, 0, 1);
  Value* words =
      TensorFlowStep(node, "StringSplitV2", {text, b.Constant(Tensor::FromStrings({}, {""}))}, {},
                     {DType::kInt64, DType::kString, DType::kInt64})[1];
  const auto matches = [&](const char* pattern) {
    return b.Int64(b.Op("RegexFullMatch", {text}, {{"pattern", pattern}}));
  };
  return b.Concat(
      {b.Slice(text, b.Vector({0}), matches("[[:space:]][^[:space:]]*"), {0}),
       b.Slice(words, matches("(?s)[[:space:]][^[:space:]].*"), b.Vector({kToTheEnd}), {0})});
}

Value* SkipGrams(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t size = CountOption(node, "ngram_size");
  std::vector<Ints> grams;
  int64_t visits = 0;
  AddGramsAfter(node, {0}, grams, visits);
  if (grams.empty()) FailInvalid("its max_skip_size is negative");

  Value* words = WordsOfText(node);
  Value* count = b.ShapeOf(words);
  Value* starts = b.Unsqueeze(b.Iota(count), {1});
  // A place beyond the last word holds "".
  words = b.Concat({words, b.Constant(Tensor::FromStrings({1}, {""}))});
  Value* texts = nullptr;
  for (int64_t place = 0; place < std::min(size, visits); ++place) {
    Ints distances;
    std::vector<std::string> spaces;
    for (const Ints& gram : grams) {
      distances.push_back(place < std::ssize(gram) ? gram[place] : INT32_MAX);
      spaces.emplace_back(place < std::ssize(gram) ? " " : "");
    }
    Value* next = b.Gather(words, b.Min(b.Add(starts, b.Vector(distances)), count));
    Value* gaps = b.Constant(Tensor::FromStrings({std::ssize(grams)}, spaces));
    texts = place == 0 ? next : b.Op("StringConcat", {b.Op("StringConcat", {texts, gaps}), next});
  }
  Ints reaches;
  for (const Ints& gram : grams) reaches.push_back(gram.back());
  Value* fits = b.And(b.Less(b.Add(starts, b.Vector(reaches)), count), b.Less(size - 1, count));
  return b.Op("Compress", {texts, b.Reshape(fits, Ints{-1})});
}

}  // namespace

void RegisterTfliteSkipGrams(Registry& registry) { registry.Add("SKIP_GRAM", SkipGrams); }

}  // namespace tf2onnx
