// The small readers: flags, text files, patterns and the outline of an ONNX model. The first letter
// of an input chooses one.
#include <array>

#include "base/text_encoding.h"
#include "fuzz/harness.h"
#include "fuzz/model_use.h"
#include "handlers/custom_ops.h"
#include "handlers/tensorflow/text/simple_pattern.h"
#include "interface/patch.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/tensor_spec.h"
#include "loader/onnx/outline.h"
#include "loader/tensorflow/checkpoint_files.h"
#include "loader/tensorflow/vocabulary.h"
#include "normalize/fixed_inputs.h"
#include "onnx_ops/source_names.h"

namespace tf2onnx {
namespace {

void ReadSpecs(std::string_view text) {
  Symbols symbols;
  for (const TensorSpec& spec : ParseTensorSpecs({std::string(text)}, "--inputs")) {
    spec.ResolveShape(symbols);
  }
}

// For flags and patches to refer to.
std::unique_ptr<Graph> SampleGraph() {
  return ParseGraph(R"(graph() {
    %b:0, %b:1, %b:2 = Placeholder() : bool[], int8[?,2], uint64[...]
    %f:0, %f:1, %f:2 = Placeholder() {shape=shape[3]} : float16[3], string[?], complex64[1]
    %c:0 = Const() {value=int32[2]{1}} : int32[2]
    %k:0, %k:1, %k:2, %k:3 = Op() : uint64[], bfloat16[], string[], complex64[]
    %y:0 = Op(%c:0, %b:0, %k:0, %k:1, %k:2, %k:3)
        {i=1, b=true, f=0.5, s="", t=bool, is=[1], fs=[0.5], ss=[""]} : float32[]
    return %y:0
  })");
}

// Six digits choose the two columns, their types, the offset and the size.
void ReadWords(std::string_view text) {
  constexpr size_t kChoices = 6;
  constexpr std::array kTypes = {DType::kString,  DType::kInt64, DType::kInt32,
                                 DType::kFloat32, DType::kBool,  DType::kResource};
  constexpr std::array<int64_t, 3> kOffsets = {0, -7, std::numeric_limits<int64_t>::max()};
  if (text.size() < kChoices) return;
  const auto digit = [&](size_t i) { return int64_t{text[i] & 0xf}; };
  Attributes attributes;
  attributes.Set("key_index", digit(0) - 3);
  attributes.Set("value_index", digit(1) - 3);
  attributes.Set("offset", kOffsets[digit(4) % kOffsets.size()]);
  attributes.Set("vocab_size", digit(5) - 1);
  attributes.Set("delimiter", std::string(","));
  const auto [keys, values] =
      ReadVocabulary(WriteScratchFile("words.txt", text.substr(kChoices)), attributes,
                     kTypes[digit(2) % kTypes.size()], kTypes[digit(3) % kTypes.size()]);
  Require(keys.shape() == values.shape(), "each key has a value");
  ReadElements(keys);
  ReadElements(values);
}

void ReadState(std::string_view text) {
  WriteScratchFile("train/model.ckpt.meta", "");
  WriteScratchFile("train/checkpoint", text);
  WriteScratchFile("train/model.ckpt-00000-of-00002", "");
  OpenCheckpoint(FindCheckpointPrefix(ScratchFolder() + "/train"));
}

void ReadPattern(std::string_view text) {
  ParseRewrite(text, true);
  const std::optional<SimplePattern> pattern = ParseSimplePattern(text);
  if (!pattern) return;
  Require(!pattern->literals.empty() || !pattern->character.empty(), "it says what to look for");
  for (const std::string& literal : pattern->literals)
    Require(!literal.empty(), "no literal is empty");
}

void Fuzz(char reader, std::string_view text) {
  if (reader == 's') ReadSpecs(text);
  if (reader == 'k') FixInputs(*SampleGraph(), nullptr, {.constants = {std::string(text)}});
  if (reader == 'p') ApplyPatch(WriteScratchFile("patch.json", text), *SampleGraph(), Log());
  if (reader == 'x') ReadOutline(WriteScratchFile("model.onnx", text));
  if (reader == 'n') ParseSourceName(text);
  if (reader == 'o') CustomOps::Parse({std::string(text)}, {});
  if (reader == 'd') CustomOps::Parse({}, {std::string(text)});
  if (reader == 'v') ReadWords(text);
  if (reader == 'c') ReadState(text);
  if (reader == 'e') DecodeText(text);
  if (reader == 'r') ReadPattern(text);
  if (reader == 'i') ToString(*ParseGraph(text));
}

}  // namespace
}  // namespace tf2onnx

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input = tf2onnx::AsText(data, size);
  if (size > 0) tf2onnx::Accepts([&] { tf2onnx::Fuzz(input[0], input.substr(1)); });
  return 0;
}
