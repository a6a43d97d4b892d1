#pragma once

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace tf2onnx {

// With only the characters that TensorFlow allows.
inline std::string ValidNodeName(std::string_view wanted) {
  std::string name(absl::StripSuffix(wanted, ":0"));
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c) && !absl::StrContains("_./-", c); }, '_');
  return !name.empty() && absl::ascii_isalnum(name[0]) ? name : "n" + name;
}

}  // namespace tf2onnx
