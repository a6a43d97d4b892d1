#include "api/boundary.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/printable.h"
#include "ir/interface.h"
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

TensorInfo ToTensorInfo(const Declaration& declaration) {
  TensorInfo info{declaration.name, std::string(NameOf(declaration.dtype)), std::nullopt};
  if (!declaration.shape) return info;
  info.shape.emplace();
  for (const auto& [value, name] : *declaration.shape) info.shape->push_back({value, name});
  return info;
}

TensorInfo ToTensorInfo(std::string name, const Type& type, const Symbols* symbols) {
  TensorInfo info{std::move(name), std::string(NameOf(type.dtype)), std::nullopt};
  if (!type.shape) return info;
  info.shape.emplace();
  for (const Dim& dim : *type.shape) {
    info.shape->push_back({dim.is_static() ? dim.value() : -1,
                           symbols != nullptr ? symbols->NameOf(dim).value_or("") : ""});
  }
  return info;
}

std::vector<State> StateOf(const Interface& interface, const std::vector<TensorInfo>& inputs,
                           const std::vector<TensorInfo>& outputs) {
  // State comes last among both the inputs and the outputs, in the same order.
  std::vector<State> state;
  for (int64_t back = std::ranges::count(interface.outputs, true, &Port::is_state); back > 0;
       --back)
    state.push_back({inputs.at(inputs.size() - back).name, outputs.at(outputs.size() - back).name});
  return state;
}

std::string TypeText(const TensorInfo& tensor) {
  if (!tensor.shape) return tensor.dtype + " of unknown rank";
  const auto append = [](std::string* out, const Dimension& dimension) {
    out->append(dimension.name.empty() ? absl::StrCat(dimension.size) : dimension.name);
  };
  return absl::StrCat(tensor.dtype, "[", absl::StrJoin(*tensor.shape, ",", append), "]");
}

}  // namespace tf2onnx
