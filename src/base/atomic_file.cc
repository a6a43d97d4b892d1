#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>
#include <utility>

#include "base/error.h"

namespace tf2onnx {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;

fs::path FolderOf(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

std::string TemporaryNameBeside(const std::string& path) {
  std::random_device random;
  return FolderOf(path) / absl::StrCat(".tf2onnx-", absl::Hex(random()), absl::Hex(random()));
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  struct stat earlier{};
  const bool exists = stat(path_.c_str(), &earlier) == 0;
  if (exists && !S_ISREG(earlier.st_mode)) {
    // Renaming over /dev/null or a pipe would destroy it.
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) FailToWrite();
    return;
  }
  std::error_code unresolved;
  target_ = fs::weakly_canonical(path_, unresolved);
  if (unresolved) target_ = path_;
  OpenTemporary();
  if (exists) fchmod(descriptor_, earlier.st_mode & ACCESSPERMS);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::FailToWrite() const {
  const int cause = errno;
  const char* way_out = "choose another path";
  if (cause == ENOENT) way_out = "create its folder first";
  if (cause == ENOSPC || cause == EDQUOT) way_out = "free some space or choose another disk";
  Fail(ErrorKind::kCannotWrite, "can't write ", path_, ": ", std::strerror(cause), "; ", way_out);
}

void AtomicFile::OpenTemporary() {
  // A file without a name leaves nothing behind even when we are killed.
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = open(FolderOf(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
    if (descriptor_ >= 0) return;
  }
  const std::string name = TemporaryNameBeside(target_);
  descriptor_ = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode);
  if (descriptor_ < 0) FailToWrite();
  temporary_ = name;
}

void AtomicFile::NameTemporary() {
  const std::string source = absl::StrCat("/proc/self/fd/", descriptor_);
  const std::string name = TemporaryNameBeside(target_);
  if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    FailToWrite();
  }
  temporary_ = name;
}

void AtomicFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) FailToWrite();
    if (count > 0) bytes.remove_prefix(count);
  }
}

void AtomicFile::CommitAs(const std::string& path) {
  path_ = target_ = path;
  Commit();
}

void AtomicFile::Commit() {
  if (target_.empty()) return;
  if (temporary_.empty()) NameTemporary();
  if (close(std::exchange(descriptor_, -1)) != 0) FailToWrite();
  if (rename(temporary_.c_str(), target_.c_str()) != 0) FailToWrite();
  temporary_.clear();
}

}  // namespace tf2onnx
