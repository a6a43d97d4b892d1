#include "emitter/written_files.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "emitter/wire_format.h"
#include "google/protobuf/io/coded_stream.h"
#include "loader/format.h"
#include "tflite_generated.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kProducer = "tf2onnx-cpp";
constexpr size_t kHeadSize = 512;

// If the bytes start with the protobuf field of this number, removes it and returns its content.
std::optional<std::string_view> TakeField(std::string_view& bytes, uint32_t number) {
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                std::min(bytes.size(), kHeadSize));
  uint32_t size = 0;
  if (stream.ReadTag() != (number << 3 | 2) || !stream.ReadVarint32(&size)) return std::nullopt;
  const std::string_view content = bytes.substr(stream.CurrentPosition(), size);
  bytes.remove_prefix(stream.CurrentPosition() + content.size());
  return content;
}

bool IsZipThatStartsWith(std::string_view bytes, std::string_view member) {
  constexpr size_t kNameOffset = 30;
  return bytes.starts_with("PK\3\4") && bytes.size() > kNameOffset &&
         bytes.substr(kNameOffset).starts_with(member);
}

Likeness LikenessToOnnx(std::string_view bytes) {
  constexpr uint32_t kProducerName = 2;
  constexpr uint32_t kProducerVersion = 3;
  constexpr uint32_t kOpsetImport = 8;
  if (IsZipThatStartsWith(bytes, "__MODEL_PROTO.onnx")) return Likeness::kSameKind;
  if (!LooksLikeOnnx(bytes)) return Likeness::kOtherKind;
  bytes.remove_prefix(2);  // The IR version.
  // We write the graph last. A program that has edited our model puts it before the opsets.
  const bool is_ours = TakeField(bytes, kProducerName) == kProducer &&
                       TakeField(bytes, kProducerVersion) && TakeField(bytes, kOpsetImport);
  return is_ours ? Likeness::kOurs : Likeness::kSameKind;
}

Likeness LikenessToGraphDef(std::string_view bytes) {
  if (bytes.starts_with(GraphDefMark())) return Likeness::kOurs;
  return StartsWithNode(bytes) ? Likeness::kSameKind : Likeness::kOtherKind;
}

Likeness LikenessToTflite(std::string_view bytes) {
  if (bytes.size() < 8 || !tflite::ModelBufferHasIdentifier(bytes.data()))
    return Likeness::kOtherKind;
  // Only weights lie beyond this.
  bytes = bytes.substr(0, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // A table takes more than one byte, so no file of ours passes this limit.
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
                                 {.max_tables = static_cast<flatbuffers::uoffset_t>(bytes.size())});
  if (!tflite::VerifyModelBuffer(verifier)) return Likeness::kSameKind;
  const tflite::Model& model = *tflite::GetModel(bytes.data());
  // We write the list of operator codes right behind that of the subgraphs. A program that has
  // edited our model, if only to add metadata, puts the subgraphs themselves between them.
  const auto* subgraphs = model.subgraphs();
  const bool is_ours = flatbuffers::GetStringView(model.description()) == kProducer &&
                       subgraphs != nullptr &&
                       static_cast<const void*>(model.operator_codes()) ==
                           subgraphs->Data() + subgraphs->size() * sizeof(flatbuffers::uoffset_t);
  return is_ours ? Likeness::kOurs : Likeness::kSameKind;
}

}  // namespace

Likeness LikenessTo(Content content, std::string_view bytes) {
  const std::string_view head = bytes.substr(0, kHeadSize);
  const std::string_view tail = bytes.substr(bytes.size() - head.size());
  const auto ours_if = [](bool is_ours) {
    return is_ours ? Likeness::kOurs : Likeness::kOtherKind;
  };
  switch (content) {
    case Content::kOnnx:
      return LikenessToOnnx(bytes);
    case Content::kGraphDef:
      return LikenessToGraphDef(bytes);
    case Content::kTflite:
      return LikenessToTflite(bytes);
    case Content::kReport:
      // A log to which reports were appended has more than one, or other lines.
      return ours_if(head.starts_with("{\n  \"format_version\": 1,\n  \"converter_version\"") &&
                     bytes.find("\n}\n") + 3 == bytes.size());
    case Content::kPage:
      return ours_if(head.starts_with("<!DOCTYPE html>") &&
                     absl::StrContains(bytes, ".mismatch { --tone:"));
    case Content::kSamples:
      return ours_if(IsZipThatStartsWith(bytes, "format_version.npy"));
    case Content::kState:
      return ours_if(IsZipThatStartsWith(bytes, "") && absl::StrContains(tail, kStateMark));
    case Content::kIrText:
      return ours_if(head.starts_with("graph("));
  }
  return Likeness::kOtherKind;
}

bool HasEndingOf(Content content, std::string_view path) {
  return (content == Content::kOnnx && path.ends_with(".onnx")) ||
         (content == Content::kTflite && path.ends_with(".tflite"));
}

std::string_view NameOf(Content content) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"an ONNX model", "a binary GraphDef", "a TFLite model", "a report", "a page of --html",
       "a file of --save-data", "a file of state", "a file of --dump-ir"});
  return kNames.at(static_cast<size_t>(content));
}

std::string GraphDefMark() {
  constexpr int kDebugInfo = 5;
  constexpr int kFiles = 1;
  const std::string files = FieldHeader(kFiles, std::ssize(kProducer)).append(kProducer);
  return FieldHeader(kDebugInfo, std::ssize(files)) + files;
}

}  // namespace tf2onnx
