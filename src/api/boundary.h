#pragma once

#include <new>

#include "absl/status/statusor.h"
#include "base/error.h"
#include "base/input_watch.h"
#include "base/log.h"
#include "tf2onnx/common.h"

// Between the library's inside and the types of its public API.
namespace tf2onnx {

absl::Status ToStatus(const Error& error);
Log ToLog(const MessageHandler& handler, const ProgressHandler& on_progress = nullptr);
// No exception leaves the library.
template <typename Work>
auto Guarded(const Work& work) -> absl::StatusOr<decltype(work())> {
  const InputWatch watch;
  // An input that changed is the cause of whatever else went wrong.
  const auto failed = [](const Error& error) {
    return ToStatus(InputWatch::Change().value_or(error));
  };
  try {
    return work();
  } catch (const Error& error) {
    return failed(error);
  } catch (const std::bad_alloc&) {
    return failed({ErrorKind::kUnsupported,
                   "the model needs more memory than there is; free some, or raise the limit "
                   "(`ulimit -v` counts the model's files too)"});
  } catch (const std::exception& error) {
    return failed({ErrorKind::kInternal, Printable(error.what())});
  }
}

}  // namespace tf2onnx
