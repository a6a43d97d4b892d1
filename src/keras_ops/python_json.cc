#include "keras_ops/python_json.h"

#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/error.h"
#include "base/limits.h"

namespace tf2onnx {
namespace {

// The parser knows none of these words, so each travels as {"__float__": "WORD"}.
constexpr const char* kFloatTag = "__float__";
constexpr std::array<std::pair<std::string_view, double>, 3> kSpecialNumbers = {
    {{"NaN", std::numeric_limits<double>::quiet_NaN()},
     {"Infinity", std::numeric_limits<double>::infinity()},
     {"-Infinity", -std::numeric_limits<double>::infinity()}}};

// Whether the text starts with the class name of a feature.
bool NamesFeature(std::string_view text) {
  return absl::ConsumePrefix(&text, "\"class_name\":") &&
         absl::StripLeadingAsciiWhitespace(text).starts_with("\"Feature\"");
}

// Tags the special numbers and the features. Also checks the depth, as copying and walking JSON
// recurse.
std::string WithTags(std::string_view text) {
  std::string tagged;
  size_t copied = 0;
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      if (NamesFeature(text.substr(at))) {
        absl::StrAppend(&tagged, text.substr(copied, at - copied), "\"", kFeatureOffset, "\":", at,
                        ",");
        copied = at;
      }
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kDeepestJson) {
      FailInvalid("its JSON nests more than ", kDeepestJson, " deep");
    } else if (c == 'N' || c == 'I' || c == '-') {
      for (const auto& [word, number] : kSpecialNumbers) {
        if (!text.substr(at).starts_with(word)) continue;
        absl::StrAppend(&tagged, text.substr(copied, at - copied), "{\"", kFloatTag, "\":\"", word,
                        "\"}");
        copied = at + word.size();
        at = copied - 1;
      }
    }
  }
  return tagged.append(text.substr(copied));
}

void UntagSpecialNumbers(KerasJson& json) {
  for (const auto& [word, number] : kSpecialNumbers) {
    if (MemberOrNull(json, kFloatTag) == word) json = number;
  }
  if (json.is_structured()) std::ranges::for_each(json, UntagSpecialNumbers);
}

void TagSpecialNumbers(KerasJson& json) {
  if (json.is_structured()) std::ranges::for_each(json, TagSpecialNumbers);
  if (!json.is_number_float() || std::isfinite(json.get<double>())) return;
  json = {{kFloatTag, kSpecialNumbers[std::isnan(json.get<double>()) ? 0
                                      : json > 0                     ? 1
                                                                     : 2]
                          .first}};
}

}  // namespace

KerasJson ParsePythonJson(std::string_view text) try {
  const std::string tagged = WithTags(text);
  KerasJson json = KerasJson::parse(tagged);
  if (tagged.find(kFloatTag) != std::string::npos) UntagSpecialNumbers(json);
  return json;
} catch (const KerasJson::exception& error) {
  FailInvalid(ReasonOf(error));
}

std::string DumpPythonJson(KerasJson json) {
  TagSpecialNumbers(json);
  return json.dump(-1, ' ', /*ensure_ascii=*/false, KerasJson::error_handler_t::replace);
}

const KerasJson& MemberOrNull(const KerasJson& json, std::string_view key) {
  static const KerasJson kNull;
  const auto found = json.find(key);
  return found != json.end() ? *found : kNull;
}

}  // namespace tf2onnx
