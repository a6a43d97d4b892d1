#include "keras_ops/version.h"

#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/error.h"

namespace tf2onnx {

KerasVersion ParseKerasVersion(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(text, absl::ByAnyChar(".-+dr"));
  const auto number = [&](size_t index) {
    int value = 0;
    return index < parts.size() && absl::SimpleAtoi(parts[index], &value) ? value : -1;
  };
  if (number(0) < 1 || number(1) < 0) FailInvalid("'", text, "' is no version of Keras");
  KerasVersion version = {number(0), number(1), std::max(number(2), 0)};
  version.is_standalone = !version.IsAtLeast(2, 4) && !text.ends_with("-tf");
  return version;
}

}  // namespace tf2onnx
