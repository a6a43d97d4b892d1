#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/file_kind.h"
#include "base/input_watch.h"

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

std::string TargetOf(const std::string& path) {
  const std::string target = FollowLinks(path);
  std::error_code failure;
  const fs::path canonical = fs::weakly_canonical(target, failure);
  return failure ? target : canonical.string();
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  if (NamesOpenFile(path_)) {
    // Whoever opened it has chosen where writing goes on, as `>> log` does.
    const std::optional<int> own = OwnDescriptorAt(path_);
    descriptor_ = own ? fcntl(*own, F_DUPFD_CLOEXEC, 0)
                      : open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) FailToWrite(errno);
    return;
  }
  struct stat earlier{};
  const bool exists = stat(path_.c_str(), &earlier) == 0;
  if (!exists && errno != ENOENT) FailToWrite(errno);
  if (exists && !S_ISREG(earlier.st_mode)) {
    // Renaming over /dev/null or a pipe would destroy it.
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) FailToWrite(errno);
    return;
  }
  if (path_.ends_with('/')) FailToWrite(EISDIR);
  target_ = TargetOf(path_);
  OpenTemporary();
  if (exists) fchmod(descriptor_, earlier.st_mode & ACCESSPERMS);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::FailToWrite(int cause) const {
  const char* way_out = "choose another path";
  if (cause == ENOENT) way_out = "create its folder first";
  if (cause == EISDIR) way_out = "add the name of a file";
  if (cause == EACCES || cause == EROFS) way_out = "choose a folder that you may write to";
  if (cause == ENOSPC || cause == EDQUOT) way_out = "free some space or choose another disk";
  if (cause == EFBIG) way_out = "raise 'ulimit -f' or choose another disk";
  Fail(ErrorKind::kCannotWrite, "can't write ", path_, ": ", std::strerror(cause), "; ", way_out);
}

void AtomicFile::OpenTemporary() {
  // A file without a name leaves nothing behind even when we are killed.
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = open(FolderOf(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
    if (descriptor_ >= 0) return;
  }
  shield_.emplace();
  const std::string name = TemporaryNameBeside(target_);
  descriptor_ = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode);
  if (descriptor_ < 0) FailToWrite(errno);
  temporary_ = name;
}

bool AtomicFile::LinkTo(const std::string& name) const {
  const std::string source = absl::StrCat("/proc/self/fd/", descriptor_);
  return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

// Writing past the limit would end the process with SIGXFSZ.
void AtomicFile::RequireRoomFor(int64_t size) const {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && std::cmp_greater(size, limit.rlim_cur)) {
    FailToWrite(EFBIG);
  }
}

void AtomicFile::Write(std::string_view bytes) {
  size_ += std::ssize(bytes);
  if (!target_.empty()) RequireRoomFor(size_);
  while (!bytes.empty()) {
    if (SignalShield::IsSignalWaiting()) FailToWrite(EINTR);
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) FailToWrite(errno);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void AtomicFile::CommitAs(const std::string& path) {
  path_ = target_ = path;
  Commit();
}

void AtomicFile::Commit() {
  InputWatch::RequireNoChange();
  if (target_.empty()) return;
  if (temporary_.empty()) {
    if (LinkTo(target_)) return;
    // Only a rename can replace a file.
    shield_.emplace();
    const std::string name = TemporaryNameBeside(target_);
    if (!LinkTo(name)) FailToWrite(errno);
    temporary_ = name;
  }
  if (close(std::exchange(descriptor_, -1)) != 0) FailToWrite(errno);
  if (rename(temporary_.c_str(), target_.c_str()) != 0) FailToWrite(errno);
  temporary_.clear();
  shield_.reset();
}

}  // namespace tf2onnx
