#include "base/input_watch.h"

#include <utility>

namespace tf2onnx {
namespace {

thread_local InputWatch* newest_watch = nullptr;

}  // namespace

bool InputWatch::File::HasChanged() const {
  if (faulted) return true;
  const std::optional<os::FileStatus> now = os::StatusOf(path);
  // If the file was removed or replaced, our mapping still shows all of the old one.
  if (!now || now->device != status.device || now->inode != status.inode) return false;
  return now->size != status.size || now->modified_nanoseconds != status.modified_nanoseconds;
}

InputWatch::InputWatch() : outer_(std::exchange(newest_watch, this)) {}

InputWatch::~InputWatch() { newest_watch = outer_; }

void InputWatch::Add(std::shared_ptr<const File> file) {
  if (newest_watch != nullptr) newest_watch->files_.push_back(std::move(file));
}

std::optional<Error> InputWatch::Change() {
  if (newest_watch == nullptr) return std::nullopt;
  for (const auto& file : newest_watch->files_) {
    if (!file->HasChanged()) continue;
    return Error(ErrorKind::kInvalidInput,
                 file->path + " changed while it was being read; try again once it is complete");
  }
  return std::nullopt;
}

void InputWatch::RequireNoChange() {
  if (const std::optional<Error> change = Change()) Fail(change->kind(), change->what());
}

}  // namespace tf2onnx
