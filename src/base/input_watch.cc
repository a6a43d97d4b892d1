#include "base/input_watch.h"

#include <sys/stat.h>

#include <utility>

namespace tf2onnx {
namespace {

thread_local InputWatch* newest_watch = nullptr;

int64_t ModifiedNanoseconds(const struct stat& status) {
  // Unsigned, as any date can be set.
  return static_cast<int64_t>(static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                              status.st_mtim.tv_nsec);
}

}  // namespace

InputWatch::File::File(std::string file_path, int descriptor) : path(std::move(file_path)) {
  struct stat status{};
  fstat(descriptor, &status);
  device = status.st_dev;
  inode = status.st_ino;
  size = status.st_size;
  modified_nanoseconds = ModifiedNanoseconds(status);
}

bool InputWatch::File::HasChanged() const {
  if (faulted) return true;
  struct stat now{};
  // A file that was removed or renamed over is still whole for us.
  if (stat(path.c_str(), &now) != 0 || now.st_dev != device || now.st_ino != inode) return false;
  return now.st_size != size || ModifiedNanoseconds(now) != modified_nanoseconds;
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
