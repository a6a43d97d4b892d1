#include "emitter/tensorflow/tf_names.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kReservedInPython =
    "False None True and as assert async await break class continue def del elif else except "
    "finally for from global if import in is lambda nonlocal not or pass raise return self try "
    "while with yield";

std::string ParameterFor(std::string key) {
  const auto is_letter = [](char c) { return absl::ascii_isalpha(c) || !absl::ascii_isascii(c); };
  std::ranges::replace_if(
      key, [&](char c) { return !is_letter(c) && !absl::ascii_isdigit(c); }, '_');
  return is_letter(key[0]) ? key : "arg_" + key;
}

}  // namespace

std::string ValidNodeName(std::string_view wanted) {
  std::string name(absl::StripSuffix(wanted, ":0"));
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c) && !absl::StrContains("_./-", c); }, '_');
  if (name.ends_with('/')) name.back() = '_';
  return !name.empty() && absl::ascii_isalnum(name[0]) ? name : "n" + name;
}

bool TfNamePool::Has(std::string_view wanted) const {
  return lower_case_.Has(absl::AsciiStrToLower(ValidNodeName(wanted)));
}

std::string TfNamePool::Take(std::string_view wanted) {
  const std::string name = ValidNodeName(wanted);
  return name + lower_case_.Take(absl::AsciiStrToLower(name)).substr(name.size());
}

std::vector<std::string> SignatureKeys(const std::vector<std::string>& inputs) {
  absl::flat_hash_set<std::string> taken = absl::StrSplit(kReservedInPython, ' ');
  std::vector<std::string> keys = inputs;
  std::vector<std::string*> clashing;
  for (std::string& key : keys) {
    if (!taken.insert(ParameterFor(key)).second) clashing.push_back(&key);
  }
  for (std::string* key : clashing) {
    while (!taken.insert(ParameterFor(*key)).second) key->push_back('_');
  }
  return keys;
}

}  // namespace tf2onnx
