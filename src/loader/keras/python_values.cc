#include "loader/keras/python_values.h"

#include "base/limits.h"
#include "ir/match.h"

namespace tf2onnx {

std::string TextOf(const KerasJson& json, std::string_view key) {
  const KerasJson& member = MemberOrNull(json, key);
  return member.is_string() ? member.get<std::string>() : "";
}

const KerasJson* ItemsOfTagged(const KerasJson& json) {
  if (!json.is_object()) return nullptr;
  if (TextOf(json, "type") == "ndarray") return &MemberOrNull(json, "value");
  if (!IsOneOf(TextOf(json, "class_name"), {"TensorShape", "__numpy__", "__tensor__", "__tuple__"}))
    return nullptr;
  if (json.contains("items")) return &json["items"];
  const KerasJson& config = MemberOrNull(json, "config");
  return config.is_array() ? &config : &MemberOrNull(config, "value");
}

Shape ShapeFrom(const KerasJson& sizes) {
  if (!sizes.is_array() || std::ssize(sizes) > kMaxRank) return std::nullopt;
  Dims dims;
  for (const KerasJson& size : sizes) {
    if (!size.is_null() && (!size.is_number_integer() || size < 0 || size > kLargestSize))
      return std::nullopt;
    dims.push_back(size.is_null() ? Dim() : Dim(size.get<int64_t>()));
  }
  return dims;
}

KerasJson WithPlainValues(const KerasJson& json) {
  if (const KerasJson* items = ItemsOfTagged(json)) return WithPlainValues(*items);
  if (json.is_primitive()) return json;
  KerasJson plain(json.type());
  if (json.is_array()) {
    for (const KerasJson& item : json) plain.push_back(WithPlainValues(item));
  } else {
    for (const auto& [key, value] : json.items()) plain[key] = WithPlainValues(value);
  }
  return plain;
}

}  // namespace tf2onnx
