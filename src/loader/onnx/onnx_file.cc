#include "loader/onnx/onnx_file.h"

#include <climits>
#include <cstdint>
#include <ranges>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "google/protobuf/io/coded_stream.h"
#include "ir/tensor.h"
#include "loader/model_file.h"

namespace tf2onnx {
namespace {

// The key of an entry of `external_data`, whose value is "OFFSET LENGTH".
constexpr char kPlaceInFile[] = "_place";

struct WireField {
  int number = 0;
  // Empty unless the field has a length.
  std::string_view payload;
  // With the tag.
  std::string_view whole;
};

// Nothing at the end, and for what only protobuf can judge.
std::optional<WireField> FirstField(std::string_view message) {
  constexpr uint32_t kVarint = 0;
  constexpr uint32_t kDelimited = 2;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(message.data()),
                                                static_cast<int>(message.size()));
  const uint32_t tag = stream.ReadTag();
  const uint32_t wire_type = tag & 7;
  uint64_t number = 0;
  if (tag == 0 || (wire_type != kVarint && wire_type != kDelimited) ||
      !stream.ReadVarint64(&number))
    return std::nullopt;
  const size_t start = stream.CurrentPosition();
  const uint64_t length = wire_type == kDelimited ? number : 0;
  if (length > message.size() - start) return std::nullopt;
  return WireField{static_cast<int>(tag >> 3), message.substr(start, length),
                   message.substr(0, start + length)};
}

// Packed floats lie in the file as raw ones do.
bool HoldsAllFloats(const onnx::TensorProto& tensor, const WireField& field) {
  double size = sizeof(float);
  for (const int64_t each : tensor.dims()) size *= static_cast<double>(each);
  return field.number == onnx::TensorProto::kFloatDataFieldNumber &&
         tensor.data_type() == onnx::TensorProto::FLOAT && tensor.float_data().empty() &&
         !tensor.has_raw_data() && tensor.external_data().empty() &&
         size == static_cast<double>(field.payload.size());
}

// Follows the large fields that lead to tensors, and gives all others to protobuf.
class SparingParser {
 public:
  explicit SparingParser(const MappedFile& file) : file_(file) {}

  template <typename Message>
  bool Merge(Message& message, std::string_view bytes) {
    constexpr int kDeepest = 32;
    if (depth_ == kDeepest) return Copy(message, bytes);
    ++depth_;
    size_t small = 0;
    while (const std::optional<WireField> field = FirstField(bytes.substr(small))) {
      if (std::ssize(field->payload) <= Tensor::kSmallBytes) {
        small += field->whole.size();
        continue;
      }
      if (!Copy(message, bytes.substr(0, small)) || !MergeLarge(message, *field)) return false;
      bytes.remove_prefix(std::exchange(small, 0) + field->whole.size());
    }
    --depth_;
    return Copy(message, bytes);
  }

 private:
  bool Copy(google::protobuf::MessageLite& message, std::string_view bytes) const {
    if (bytes.empty()) return true;
    const bool is_sound = message.MergeFromString(bytes);
    file_.Release(bytes);
    return is_sound;
  }

  bool MergeLarge(onnx::ModelProto& model, const WireField& field) {
    if (field.number != onnx::ModelProto::kGraphFieldNumber) return Copy(model, field.whole);
    return Merge(*model.mutable_graph(), field.payload);
  }

  bool MergeLarge(onnx::GraphProto& graph, const WireField& field) {
    if (field.number == onnx::GraphProto::kNodeFieldNumber)
      return Merge(*graph.add_node(), field.payload);
    if (field.number != onnx::GraphProto::kInitializerFieldNumber) return Copy(graph, field.whole);
    return Merge(*graph.add_initializer(), field.payload);
  }

  bool MergeLarge(onnx::NodeProto& node, const WireField& field) {
    if (field.number != onnx::NodeProto::kAttributeFieldNumber) return Copy(node, field.whole);
    return Merge(*node.add_attribute(), field.payload);
  }

  bool MergeLarge(onnx::AttributeProto& attribute, const WireField& field) {
    if (field.number == onnx::AttributeProto::kGFieldNumber)
      return Merge(*attribute.mutable_g(), field.payload);
    if (field.number != onnx::AttributeProto::kTFieldNumber) return Copy(attribute, field.whole);
    return Merge(*attribute.mutable_t(), field.payload);
  }

  bool MergeLarge(onnx::TensorProto& tensor, const WireField& field) const {
    if (field.number != onnx::TensorProto::kRawDataFieldNumber && !HoldsAllFloats(tensor, field))
      return Copy(tensor, field.whole);
    tensor.clear_raw_data();
    onnx::StringStringEntryProto& place = *tensor.add_external_data();
    place.set_key(kPlaceInFile);
    place.set_value(
        absl::StrCat(field.payload.data() - file_.bytes().data(), " ", field.payload.size()));
    return true;
  }

  const MappedFile& file_;
  int depth_ = 0;
};

}  // namespace

OnnxFile::OnnxFile(const std::string& path, const char* advice) : mapped(MappedFile::Open(path)) {
  RefuseStandIn(*mapped);
  if (mapped->bytes().size() > INT_MAX)
    FailInvalid(path, " is larger than 2 GiB, which no ONNX model can be");
  if (!SparingParser(*mapped).Merge(model, mapped->bytes()) || !model.has_graph() ||
      !model.has_ir_version()) {
    FailInvalid(path,
                " is not an ONNX model, or it is damaged or cut short; copy or download it again. ",
                advice);
  }
  mapped->Release(mapped->bytes());
}

std::optional<std::string_view> BytesLeftIn(const MappedFile& file,
                                            const onnx::TensorProto& tensor) {
  for (const auto& entry : tensor.external_data() | std::views::reverse) {
    if (entry.key() != kPlaceInFile) continue;
    // The file itself may have such an entry.
    const std::pair<std::string_view, std::string_view> place = absl::StrSplit(entry.value(), ' ');
    size_t offset = 0;
    size_t length = 0;
    if (absl::SimpleAtoi(place.first, &offset) && absl::SimpleAtoi(place.second, &length) &&
        offset <= file.bytes().size())
      return file.bytes().substr(offset, length);
  }
  return std::nullopt;
}

}  // namespace tf2onnx
