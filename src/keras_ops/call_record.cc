#include "keras_ops/call_record.h"

#include <algorithm>

#include "absl/strings/numbers.h"

namespace tf2onnx {
namespace {

constexpr const char* kVersionAttribute = "_keras";
constexpr const char* kRolesAttribute = "_weights";
// JSON text: the arguments, and the settings that no attribute can hold.
constexpr const char* kCallAttribute = "_call";

// The double that is written with the same digits, as 0.001 for 0.001F.
double WithSameDigits(float value) {
  double wide = 0;
  return absl::SimpleAtod(absl::StrCat(value), &wide) ? wide : value;
}

bool FitsInt64(const KerasJson& json) {
  return json.is_number_integer() && (!json.is_number_unsigned() || json.get<int64_t>() >= 0);
}

std::optional<Attribute> AsAttribute(const KerasJson& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return json.get<std::string>();
  if (FitsInt64(json)) return json.get<int64_t>();
  if (json.is_array() && std::ranges::all_of(json, FitsInt64)) return json.get<Ints>();
  if (json.is_number_float() && std::abs(json.get<double>()) < 1e30 &&
      WithSameDigits(json.get<float>()) == json.get<double>())
    return json.get<float>();
  return std::nullopt;
}

KerasJson AsSetting(const std::string& name, const Attribute& attribute) {
  const auto* number = std::get_if<float>(&attribute);
  if (number != nullptr && static_cast<float>(WithSameDigits(*number)) == *number)
    return WithSameDigits(*number);
  return std::visit(
      [&]<typename T>(const T& value) -> KerasJson {
        if constexpr (std::is_same_v<T, DType>) {
          return NameOf(value);
        } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string> ||
                             std::is_same_v<T, Ints> || std::is_same_v<T, std::vector<float>> ||
                             std::is_same_v<T, std::vector<std::string>>) {
          return value;
        } else {
          FailInvalid("its setting '", name, "' has a type that no layer takes");
        }
      },
      attribute);
}

}  // namespace

Attributes ToAttributes(const CallRecord& record) {
  const KerasVersion& version = record.version;
  Attributes attributes = {{kVersionAttribute, Ints{version.generation, version.release,
                                                    version.fix, version.is_standalone ? 1 : 0}}};
  if (!record.weight_roles.empty()) attributes.Set(kRolesAttribute, record.weight_roles);
  KerasJson others = KerasJson::object();
  for (const auto& [key, value] : record.settings.items()) {
    if (std::optional<Attribute> simple =
            key.starts_with('_') ? std::nullopt : AsAttribute(value)) {
      attributes.Set(key, *std::move(simple));
    } else {
      others[key] = value;
    }
  }
  const KerasJson call = {{"args", record.args}, {"kwargs", record.kwargs}, {"settings", others}};
  attributes.Set(kCallAttribute, DumpPythonJson(call));
  return attributes;
}

CallRecord ToCallRecord(const Attributes& attributes) {
  const Ints& version = attributes.Get<Ints>(kVersionAttribute);
  if (version.size() != 4) FailInvalid("its ", kVersionAttribute, " is no version");
  KerasJson call = ParsePythonJson(attributes.Get<std::string>(kCallAttribute));
  CallRecord record = {{static_cast<int>(version[0]), static_cast<int>(version[1]),
                        static_cast<int>(version[2]), version[3] != 0},
                       std::move(call.at("settings")),
                       std::move(call.at("args")),
                       std::move(call.at("kwargs")),
                       attributes.GetOr(kRolesAttribute, std::vector<std::string>())};
  for (const auto& [name, attribute] : attributes) {
    if (!name.starts_with('_')) record.settings[name] = AsSetting(name, attribute);
  }
  return record;
}

}  // namespace tf2onnx
