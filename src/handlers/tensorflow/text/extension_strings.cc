#include "handlers/tensorflow/text/extension_strings.h"

#include "absl/strings/match.h"
#include "handlers/extensions.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "handlers/tensorflow/text/strings.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

Value* ExtensionArgument(Builder& b, Value* text) {
  const Tensor* known = text->constant();
  if (known != nullptr && known->size() == 1 && absl::StrContains(known->strings()[0], '\0'))
    FailUnsupported("it has a NUL character, at which onnxruntime-extensions ends a string");
  return b.Reshape(text, Ints{1});
}

}  // namespace

bool SplitsWithExtensions(const NodeContext& node) {
  return node.opset() < kFirstOpsetWithText && node.target().has_extensions;
}

TextRows ExtensionSplit(NodeContext& node, Value* texts, const std::string& bytes,
                        bool skip_empty) {
  Builder& b = node.builder();
  const Values sparse = ExtensionOp(
      b, "StringSplit",
      {texts, ExtensionArgument(b, Text(b, bytes)),
       b.Unsqueeze(b.Scalar(DType::kBool, int64_t{skip_empty}), {0})},
      {}, {{DType::kInt64, Dims{Dim(), 2}}, {DType::kString, Dims(1)}, {DType::kInt64, Dims{2}}});
  return {sparse[1], SplitsOf(b, Tally(node, RowCount(b, texts), b.Slice(sparse[0], 1, 0, 1)))};
}

TextRows ExtensionCharacters(NodeContext& node, Value* texts) {
  Builder& b = node.builder();
  Value* any_character = Texts(b, {"((?s:.))"});
  const Type offsets = {DType::kInt64, Dims(1)};
  const Values split =
      ExtensionOp(b, "StringRegexSplitWithOffsets", {texts, any_character, any_character}, {},
                  {{DType::kString, Dims(1)}, offsets, offsets, offsets});
  return {split[0], split[3]};
}

Value* ExtensionReplace(NodeContext& node, Value* texts, Value* pattern, Value* rewrite,
                        bool replaces_all) {
  Builder& b = node.builder();
  pattern = ExtensionArgument(b, pattern);
  // It rejects an empty pattern.
  if (pattern->constant() == nullptr || pattern->constant()->strings()[0].empty())
    pattern = b.Where(IsNotEmpty(b, pattern), pattern, Text(b, "(?:)"));
  return ExtensionOp(b, "StringRegexReplace", {texts, pattern, ExtensionArgument(b, rewrite)},
                     {{"global_replace", int64_t{replaces_all}}}, {texts->type})[0];
}

}  // namespace tf2onnx
