#include "loader/format.h"

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/error.h"
#include "base/text_encoding.h"
#include "google/protobuf/io/coded_stream.h"
#include "ir/match.h"
#include "loader/model_file.h"

namespace tf2onnx {
namespace {

constexpr size_t kSampleBytes = 4096;

// The first payload of each length-delimited field, as far as the message can be followed.
struct Outline {
  absl::flat_hash_map<int, std::string_view> payloads;
  bool starts_with_number = false;

  explicit Outline(std::string_view message) {
    constexpr int kMostFields = 16;
    constexpr uint32_t kVarint = 0;
    constexpr uint32_t kDelimited = 2;
    for (int i = 0; i < kMostFields && !message.empty(); ++i) {
      google::protobuf::io::CodedInputStream stream(
          reinterpret_cast<const uint8_t*>(message.data()), std::min(message.size(), kSampleBytes));
      const uint32_t tag = stream.ReadTag();
      const uint32_t wire_type = tag & 7;
      uint64_t number = 0;
      if ((wire_type != kVarint && wire_type != kDelimited) || !stream.ReadVarint64(&number))
        return;
      message.remove_prefix(stream.CurrentPosition());
      if (wire_type == kDelimited) {
        const std::string_view payload = message.substr(0, number);
        payloads.emplace(tag >> 3, payload);
        message.remove_prefix(payload.size());
      } else if (i == 0) {
        starts_with_number = tag >> 3 == 1;
      }
    }
  }

  bool Has(int field) const { return payloads.contains(field); }
  std::string_view Payload(int field) const { return Has(field) ? payloads.at(field) : ""; }
};

std::optional<std::string_view> DescribeForeign(std::string_view bytes) {
  const std::string_view sample = bytes.substr(0, kSampleBytes);
  if (LooksLikeTflite(bytes)) return "is a TFLite model; name it with --tflite";
  if (sample.starts_with("\x89HDF")) return "is an HDF5 (.h5) file; name it with --keras";
  if (sample.starts_with("PK\3\4") && absl::StrContains(sample, "keras_version"))
    return "is a Keras (.keras) file; name it with --keras";
  if (LooksLikeOnnx(bytes)) {
    return "is already an ONNX model; give the TensorFlow model, or go back with 'export'";
  }
  return std::nullopt;
}

FileFormat DetectTextFormat(const MappedFile& file) {
  const std::string sample = DecodeTextStart(file.bytes().substr(0, kSampleBytes));
  for (std::string_view line : absl::StrSplit(sample, absl::ByAnyChar("\r\n"))) {
    line = absl::StripLeadingAsciiWhitespace(line);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with('<')) {
      FailInvalid(file.path(), " is a web page; download the raw file instead");
    }
    if (line.starts_with('{')) {
      FailInvalid(
          file.path(), " is JSON, such as a server's reply; give a SavedModel, a checkpoint or a ",
          "GraphDef, or name a TensorFlow.js model with --tfjs, or a Keras one with --keras");
    }
    const std::string_view field = line.substr(0, line.find_first_of(" \t:{<"));
    if (IsOneOf(field, {"saved_model_schema_version", "meta_graphs"})) {
      return FileFormat::kSavedModel;
    }
    if (IsOneOf(field, {"meta_info_def", "graph_def"})) return FileFormat::kMetaGraph;
    if (absl::StrContains(field, "model_checkpoint_path")) return FileFormat::kCheckpointState;
    break;
  }
  return FileFormat::kGraphDef;
}

}  // namespace

bool StartsWithNode(std::string_view graph) {
  const std::string_view op = Outline(Outline(graph).Payload(1)).Payload(2);
  return !op.empty() && std::ranges::all_of(op, absl::ascii_isgraph);
}

bool LooksLikeOnnx(std::string_view bytes) {
  const Outline outline(bytes);
  return outline.starts_with_number && outline.Has(7);
}

bool LooksLikeTflite(std::string_view bytes) {
  return bytes.size() > 4 && bytes.substr(4).starts_with("TFL3") && !StartsWithNode(bytes);
}

bool IsText(std::string_view bytes) {
  if (IsWideText(bytes)) return true;
  return std::ranges::none_of(bytes.substr(0, kSampleBytes), [](char c) {
    return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c);
  });
}

bool StartsAsJsonObject(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, kSampleBytes);
  return IsText(head) && absl::StripLeadingAsciiWhitespace(DecodeTextStart(head)).starts_with('{');
}

FileFormat DetectFormat(const MappedFile& file) {
  const std::string_view bytes = file.bytes();
  if (bytes.ends_with(kTableMagic)) return FileFormat::kCheckpointTable;
  if (const auto what = DescribeForeign(bytes)) FailInvalid(file.path(), " ", *what);
  RefuseStandIn(file);
  if (IsText(bytes)) return DetectTextFormat(file);
  if (StartsWithNode(bytes)) return FileFormat::kGraphDef;
  const std::string_view second_field = Outline(bytes).Payload(2);
  if (StartsWithNode(second_field)) return FileFormat::kMetaGraph;
  if (StartsWithNode(Outline(second_field).Payload(2))) return FileFormat::kSavedModel;
  return FileFormat::kGraphDef;
}

}  // namespace tf2onnx
