#pragma once

#include <new>

#include "absl/status/statusor.h"
#include "base/error.h"
#include "base/log.h"
#include "emitter/naming.h"
#include "tf2onnx/common.h"

// Between the library's inside and the types of its public API.
namespace tf2onnx {

absl::Status ToStatus(const Error& error);
Log ToLog(const MessageHandler& handler, const ProgressHandler& on_progress = nullptr);
TensorInfo ToTensorInfo(const Declaration& declaration);
TensorInfo ToTensorInfo(std::string name, const Type& type, const Symbols* symbols = nullptr);

// No exception leaves the library.
template <typename Work>
auto Guarded(const Work& work) -> absl::StatusOr<decltype(work())> {
  try {
    return work();
  } catch (const Error& error) {
    return ToStatus(error);
  } catch (const std::bad_alloc&) {
    return ToStatus({ErrorKind::kUnsupported, "the model needs more memory than there is"});
  } catch (const std::exception& error) {
    return ToStatus({ErrorKind::kInternal, error.what()});
  }
}

}  // namespace tf2onnx
