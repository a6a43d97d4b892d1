#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "base/printable.h"

namespace tf2onnx {

enum class ErrorKind {
  kInternal,
  kUsage,
  kInvalidInput,
  kUnsupported,
  // Would convert if a rank, a size or an argument were known before run time.
  kNotStatic,
  // Would convert at another opset.
  kWrongOpset,
  kCannotWrite,
};

// The one exception thrown inside the library. The public API turns it into a status.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// Strings are escaped, as they may come from a model. Literals and `const char*` are not, so only
// they can add a line break.
inline std::string AsMessagePart(const std::string& text) { return Escaped(text); }
inline std::string AsMessagePart(std::string_view text) { return Escaped(text); }
template <typename Part>
const Part& AsMessagePart(const Part& part) {
  return part;  // NOLINT(bugprone-return-const-ref-from-parameter): used within one expression.
}

template <typename... Parts>
[[noreturn]] void Fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, absl::StrCat(AsMessagePart(parts)...));
}

template <typename... Parts>
[[noreturn]] void FailInvalid(const Parts&... parts) {
  Fail(ErrorKind::kInvalidInput, parts...);
}

template <typename... Parts>
[[noreturn]] void FailUnsupported(const Parts&... parts) {
  Fail(ErrorKind::kUnsupported, parts...);
}

template <typename... Parts>
[[noreturn]] void FailUsage(const Parts&... parts) {
  Fail(ErrorKind::kUsage, parts...);
}

template <typename... Parts>
[[noreturn]] void FailInternal(const Parts&... parts) {
  Fail(ErrorKind::kInternal, parts...);
}

}  // namespace tf2onnx
