#include "api/boundary.h"

#include "absl/strings/str_join.h"
#include "base/printable.h"
#include "onnx_ops/builder.h"
#include "pipeline/translation.h"

namespace tf2onnx {

std::string_view Version() { return TF2ONNX_VERSION; }
int LowestOpset() { return kLowestOpset; }
int NewestOpset() { return kNewestOpset; }
int DefaultOpset() { return kDefaultOpset; }

std::string Printable(std::string_view text) { return Escaped(text); }

absl::Status ToStatus(const Error& error) {
  const std::string message = EscapedLines(error.what());
  switch (error.kind()) {
    case ErrorKind::kUsage:
      return absl::InvalidArgumentError(message);
    case ErrorKind::kInvalidInput:
      return absl::DataLossError(message);
    case ErrorKind::kUnsupported:
    case ErrorKind::kNotStatic:
    case ErrorKind::kWrongOpset:
      return absl::UnimplementedError(message);
    case ErrorKind::kCannotWrite:
      return absl::UnavailableError(message);
    case ErrorKind::kInternal:
      break;
  }
  return absl::InternalError(
      absl::StrCat(message, "\nThis is a fault in tf2onnx-cpp; please report it."));
}

ExitCode ExitCodeOf(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return ExitCode::kDone;
    case absl::StatusCode::kInvalidArgument:
      return ExitCode::kWrongUsage;
    case absl::StatusCode::kDataLoss:
      return ExitCode::kInvalidInput;
    case absl::StatusCode::kUnimplemented:
      return ExitCode::kUnsupported;
    case absl::StatusCode::kUnavailable:
      return ExitCode::kCannotWrite;
    default:
      return ExitCode::kInternalError;
  }
}

Log ToLog(const MessageHandler& handler, const ProgressHandler& on_progress) {
  const auto message = [handler](Log::Level level, const std::string& text) {
    Severity severity = level == Log::Level::kDetail ? Severity::kDetail : Severity::kNotice;
    if (level == Log::Level::kWarning) severity = Severity::kWarning;
    if (handler) handler(severity, Escaped(text));
  };
  return Log(message, [on_progress](const char* step, int64_t done, int64_t total) {
    if (on_progress) on_progress({step, done, total});
  });
}

std::string TypeText(const TensorInfo& tensor) {
  if (!tensor.shape) return tensor.dtype + " of unknown rank";
  const auto append = [](std::string* out, const Dimension& dimension) {
    out->append(dimension.name.empty() ? absl::StrCat(dimension.size) : dimension.name);
  };
  return absl::StrCat(tensor.dtype, "[", absl::StrJoin(*tensor.shape, ",", append), "]");
}

}  // namespace tf2onnx
