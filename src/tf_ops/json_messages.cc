#include "tf_ops/json_messages.h"

#include <google/protobuf/json/json.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/escaping.h"
#include "base/error.h"

namespace tf2onnx {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

void Conform(ModelJson& json, const Descriptor& type, int depth);

// Old files list the values of bytes, where newer ones have base64.
void ConformItem(ModelJson& item, const FieldDescriptor& field, int depth) {
  if (field.message_type() != nullptr) return Conform(item, *field.message_type(), depth + 1);
  if (field.type() == FieldDescriptor::TYPE_BYTES && item.is_array()) {
    if (!IsListOfCounts(item, UINT8_MAX))
      FailInvalid("its ", field.json_name(), " is no list of bytes");
    const auto bytes = item.get<std::vector<uint8_t>>();
    item = absl::Base64Escape(std::string(bytes.begin(), bytes.end()));
  }
  if (item.is_structured()) FailInvalid("its ", field.json_name(), " is no single value");
}

// Our messages declare a map as a list of entries, and have only the fields that we read.
void Conform(ModelJson& json, const Descriptor& type, int depth) {
  constexpr int kDeepestMessage = 50;
  if (!json.is_object() || depth > kDeepestMessage)
    FailInvalid("its ", type.name(), " is no object, or nests too deep");
  ModelJson known = ModelJson::object();
  for (auto member = json.begin(); member != json.end(); ++member) {
    const FieldDescriptor* field = type.FindFieldByCamelcaseName(member.key());
    if (field == nullptr) field = type.FindFieldByName(member.key());
    if (field == nullptr || member->is_null()) continue;
    ModelJson& value = known[member.key()] = std::move(*member);
    if (!field->is_repeated()) {
      ConformItem(value, *field, depth);
      continue;
    }
    if (value.is_object() && field->message_type() != nullptr) {
      ModelJson entries = ModelJson::array();
      for (auto entry = value.begin(); entry != value.end(); ++entry)
        entries.push_back({{"key", entry.key()}, {"value", std::move(*entry)}});
      value = std::move(entries);
    }
    if (!value.is_array()) FailInvalid("its ", member.key(), " is no list");
    for (ModelJson& item : value) ConformItem(item, *field, depth);
  }
  json = std::move(known);
}

}  // namespace

bool IsListOfCounts(const ModelJson& json, double highest) {
  return json.is_array() && std::ranges::all_of(json, [&](const ModelJson& item) {
           const double number = item.is_number() ? item.get<double>() : -1;
           return number >= 0 && number <= highest && number == std::floor(number);
         });
}

void ParseMessage(ModelJson json, google::protobuf::Message& message) {
  Conform(json, *message.GetDescriptor(), 0);
  google::protobuf::json::ParseOptions options;
  options.ignore_unknown_fields = true;
  const absl::Status status =
      google::protobuf::json::JsonStringToMessage(json.dump(), &message, options);
  if (!status.ok()) FailInvalid(status.message());
}

}  // namespace tf2onnx
