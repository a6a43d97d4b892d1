#include "emitter/written_files.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/wire_format.h"
#include "emitter/tensorflow_writer.h"
#include "flatbuffers/flatbuffers.h"
#include "google/protobuf/io/coded_stream.h"
#include "loader/format.h"
#include "tf_graph.pb.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kProducer = "tf2onnx-cpp";
constexpr size_t kHeadSize = 512;

// Removes the protobuf field of this number, if the bytes start with it, and gives its content.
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
  if (bytes.starts_with(FrozenGraphMark())) return Likeness::kOurs;
  std::string_view node = TakeField(bytes, 1).value_or("");
  const std::string_view op = TakeField(node, 1) ? TakeField(node, 2).value_or("") : "";
  if (op.empty() || !std::ranges::all_of(op, absl::ascii_isgraph)) return Likeness::kOtherKind;
  return absl::StrContains(node.substr(0, kMarkedBytes), kOnnxValuesAttribute)
             ? Likeness::kOurs
             : Likeness::kSameKind;
}

Likeness LikenessToTflite(std::string_view bytes) {
  if (bytes.size() < 8 || bytes.substr(4, 4) != "TFL3") return Likeness::kOtherKind;
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return Likeness::kSameKind;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (verifier.VerifyOffset(0) == 0) return Likeness::kSameKind;
  const auto* model = flatbuffers::GetRoot<flatbuffers::Table>(bytes.data());
  const flatbuffers::voffset_t field = flatbuffers::FieldIndexToOffset(3);
  if (!model->VerifyTableStart(verifier) || !model->VerifyOffset(verifier, field))
    return Likeness::kSameKind;
  const auto* description = model->GetPointer<const flatbuffers::String*>(field);
  const bool is_ours = description != nullptr && verifier.VerifyString(description) &&
                       description->string_view() == kProducer;
  return is_ours ? Likeness::kOurs : Likeness::kSameKind;
}

std::optional<std::string> WithoutWeights(std::string_view bytes) {
  tf::GraphDef graph;
  if (!graph.ParseFromString(bytes)) return std::nullopt;
  for (tf::NodeDef& node : *graph.mutable_node()) {
    for (tf::AttrEntry& entry : *node.mutable_attr()) {
      if (entry.value().has_tensor())
        entry.mutable_value()->mutable_tensor()->clear_tensor_content();
    }
  }
  return graph.SerializeAsString();
}

}  // namespace

bool DifferOnlyInWeights(std::string_view first, std::string_view second) {
  const std::optional<std::string> rest = WithoutWeights(first);
  return rest && rest == WithoutWeights(second);
}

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

std::string_view NameOf(Content content) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"an ONNX model", "a binary GraphDef", "a TFLite model", "a report", "a page of --html",
       "a file of --save-data", "a file of state", "a file of --dump-ir"});
  return kNames.at(static_cast<size_t>(content));
}

std::string FrozenGraphMark() {
  constexpr int kDebugInfo = 5;
  constexpr int kFiles = 1;
  const std::string files = FieldHeader(kFiles, std::ssize(kProducer)).append(kProducer);
  return FieldHeader(kDebugInfo, std::ssize(files)) + files;
}

}  // namespace tf2onnx
